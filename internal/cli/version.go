package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/backup"
	"raftmq/internal/journal"
	"raftmq/internal/wire"
	"raftmq/snapshot"
)

// release is set by the linker, in the Makefile and the Dockerfile.
var release string

// buildVersion is the release, or else what Go stamped from the checkout.
func buildVersion() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(release, stamped, "(devel)")
}

type versionReport struct {
	Version  string         `json:"version"`
	Go       string         `json:"go"`
	Platform string         `json:"platform"`
	Formats  formatVersions `json:"formats"`
}

type formatVersions struct {
	Entry      int `json:"entry"`
	Rules      int `json:"rules"`
	Journal    int `json:"journal"`
	Checkpoint int `json:"checkpoint"`
	Wire       int `json:"wire"`
	Backup     int `json:"backup"`
	Export     int `json:"export"`
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show this build, and the version of each format",
		Long: `Show this program's build, and the newest version of each format that it knows.
It asks no node: 'raftmq members list' shows the rules that a cluster runs under.`,
		Example: "  raftmq version\n  raftmq version --json",
		Args:    exactArgs(),
		RunE: func(*cobra.Command, []string) error {
			report := versionReport{
				Version: buildVersion(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
				Formats: formatVersions{
					Entry: commands.EntryFormat, Rules: fsm.Rules, Journal: journal.Format, Checkpoint: snapshot.Format,
					Wire: wire.Version, Backup: backup.Format, Export: exportVersion,
				},
			}
			if asJSON {
				return jsonLines(os.Stdout).Encode(report)
			}
			return report.print()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func (r versionReport) print() error {
	f := r.Formats
	_, err := fmt.Printf("raftmq %s (%s, %s)\nformats: entry %d, rules %d, journal %d, checkpoint %d, wire %d, backup %d, export %d\n",
		r.Version, r.Go, r.Platform, f.Entry, f.Rules, f.Journal, f.Checkpoint, f.Wire, f.Backup, f.Export)
	return err
}
