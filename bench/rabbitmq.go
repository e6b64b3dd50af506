package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"raftmq/internal/bench"
)

const rabbitAdvice = "install RabbitMQ 4 from the system's packages, or with `micromamba create -p PREFIX -c conda-forge rabbitmq-server` and give --rabbitmq PREFIX, or leave it out of --systems"

// rabbitHomes are where packages put RabbitMQ under their prefix. The
// rabbitmq-server on PATH is often a wrapper, which insists on a user or a folder.
var rabbitHomes = []string{"lib/rabbitmq", "lib/rabbitmq/lib/rabbitmq_server-*", "lib64/rabbitmq/lib/rabbitmq_server-*", "."}

type rabbitInstall struct {
	scripts string // the folder of rabbitmq-server
	path    string // a PATH with Erlang on it
	epmd    string
}

func findRabbitMQ(_ context.Context, o options, _ string) (installation, error) {
	install, version, err := locateRabbitMQ(o.rabbitmq)
	if err != nil {
		return installation{}, fmt.Errorf("found no RabbitMQ (%w): %s", err, rabbitAdvice)
	}
	return installation{"RabbitMQ " + version + " with " + clientVersion("github.com/rabbitmq/amqp091-go"), install.start}, nil
}

func locateRabbitMQ(prefix string) (install rabbitInstall, version string, err error) {
	if prefix == "" {
		program, err := exec.LookPath("rabbitmq-server")
		if err != nil {
			return install, "", err
		}
		prefix = filepath.Dir(filepath.Dir(program))
	}
	if prefix, err = filepath.Abs(prefix); err != nil {
		return install, "", err
	}
	for _, home := range rabbitHomes {
		cores, _ := filepath.Glob(filepath.Join(prefix, home, "plugins", "rabbit-[0-9]*")) // a bad pattern matches nothing
		if len(cores) == 0 {
			continue
		}
		install.scripts = filepath.Join(cores[0], "..", "..", "sbin")
		install.path = filepath.Join(prefix, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
		if install.epmd, err = exec.LookPath(filepath.Join(prefix, "bin", "epmd")); err != nil {
			install.epmd, err = exec.LookPath("epmd")
		}
		return install, strings.TrimPrefix(filepath.Base(cores[0]), "rabbit-"), err
	}
	return install, "", fmt.Errorf("it is not under %s", prefix)
}

type rabbitCluster struct {
	*servers
	install rabbitInstall
}

func (install rabbitInstall) start(ctx context.Context, dir string) (cluster, error) {
	s, err := newServers(dir)
	if err != nil {
		return nil, err
	}
	c := rabbitCluster{s, install}
	s.command = c.server
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return c, nil
}

func (c rabbitCluster) start(ctx context.Context) error {
	// The nodes would race to make a cookie. Erlang wants it private.
	if err := os.WriteFile(filepath.Join(c.dir, ".erlang.cookie"), []byte(rand.Text()), 0o400); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.dir, "enabled_plugins"), []byte("[].\n"), 0o600); err != nil {
		return err
	}
	// Left to itself, Erlang starts an epmd that is a daemon and listens everywhere.
	epmd := exec.Command(c.install.epmd)
	epmd.Env = c.environment()
	if _, err := c.spawn("epmd", epmd); err != nil {
		return err
	}
	if err := c.awaitListener(ctx, address(c.sparePort())); err != nil {
		return err
	}
	if err := c.startNodes(c.config); err != nil {
		return err
	}
	// A queue that is declared before all have joined gets fewer replicas.
	return c.awaitNodes(ctx)
}

// awaitNodes relies on the client port being the last thing that a node opens.
func (c rabbitCluster) awaitNodes(ctx context.Context) error {
	for node := range nodeCount {
		if err := c.awaitListener(ctx, c.clientAddress(node)); err != nil {
			return err
		}
	}
	return nil
}

func (c rabbitCluster) awaitListener(ctx context.Context, address string) error {
	return c.retry(ctx, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

const erlangHost = "@localhost"

func (c rabbitCluster) config(node int) string {
	config := fmt.Sprintf("listeners.tcp.default = %s\ndistribution.listener.interface = %s\n", c.clientAddress(node), loopback)
	config += "cluster_formation.peer_discovery_backend = classic_config\n"
	for member := range nodeCount {
		config += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s\n", member+1, nodeName(member)+erlangHost)
	}
	return config
}

// environment keeps the nodes, epmd and the command-line tools on loopback, and
// away from any other RabbitMQ's files.
func (c rabbitCluster) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "RABBITMQ_") || strings.HasPrefix(variable, "ERL_")
	})
	return append(inherited,
		"PATH="+c.install.path,
		"HOME="+c.dir,
		"LC_ALL=C.UTF-8",
		"ERL_EPMD_ADDRESS="+loopback,
		"ERL_EPMD_PORT="+strconv.Itoa(c.sparePort()),
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_CONF_ENV_FILE="+filepath.Join(c.dir, "absent"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+filepath.Join(c.dir, "absent.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+filepath.Join(c.dir, "enabled_plugins"),
		"RABBITMQ_LOG_BASE="+filepath.Join(c.dir, "logs"),
	)
}

func (c rabbitCluster) server(node int) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.install.scripts, "rabbitmq-server"))
	cmd.Env = append(c.environment(),
		"RABBITMQ_NODENAME="+nodeName(node)+erlangHost,
		"RABBITMQ_DIST_PORT="+strconv.Itoa(c.peerPort(node)),
		"RABBITMQ_CONFIG_FILE="+c.configFile(node),
		"RABBITMQ_MNESIA_BASE="+c.DataDir(node),
		// Its syslog client binds a UDP socket while the node boots, to every interface by default.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-syslog protocol {rfc5424,udp,[{ip,{127,0,0,1}}]}",
		// The script then becomes the Erlang VM, so that signals reach the server itself.
		"RUNNING_UNDER_SYSTEMD=true",
	)
	return cmd
}

func (c rabbitCluster) newQueue(ctx context.Context, name string) (bench.Queue, error) {
	q := &rabbitQueue{cluster: c, name: name}
	return q, c.retry(ctx, func() error { return q.declare(ctx) })
}

// settledLeader asks a command-line tool, since AMQP does not tell where a queue is led.
func (c rabbitCluster) settledLeader(ctx context.Context, queue string) (int, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(c.install.scripts, "rabbitmq-queues"),
		"--node", nodeName(0)+erlangHost, "--formatter", "json", "quorum_status", queue)
	cmd.Env = c.environment()
	text, err := output(c.guarded(cmd))
	if err != nil {
		return 0, err
	}
	return parseQuorumStatus(text)
}

func parseQuorumStatus(text string) (int, error) {
	var replicas []struct {
		Node       string `json:"Node Name"`
		State      string `json:"Raft State"`
		Membership string `json:"Membership"`
		Commit     any    `json:"Commit Index"` // blank text for a replica that is down
	}
	if err := json.Unmarshal([]byte(text), &replicas); err != nil {
		return 0, fmt.Errorf("reading quorum_status: %w: %s", err, text)
	}
	leader, followers := "", 0
	for _, replica := range replicas {
		switch {
		case replica.Membership != "voter" || replica.Commit != replicas[0].Commit:
		case replica.State == "leader":
			leader = replica.Node
		case replica.State == "follower":
			followers++
		}
	}
	if leader == "" || followers != nodeCount-1 {
		return 0, fmt.Errorf("the replicas are not in sync: %v", replicas)
	}
	return nodeNamed(strings.TrimSuffix(leader, erlangHost))
}
