package server

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/hashicorp/go-hclog"

	"raftmq/internal/door/web"
)

// operation is what the OpenAPI file and the table of routes must agree on.
type operation struct {
	method, path      string
	public, needsCSRF bool
}

func describedOperations(t *testing.T) (operations []operation) {
	api, err := openapi3.NewLoader().LoadFromFile("../door/rest/openapi.yaml")
	ok(t, err)
	ok(t, api.Validate(t.Context()))
	for path, item := range api.Paths.Map() {
		for method, described := range item.Operations() {
			parameters := slices.Concat(described.Parameters, item.Parameters)
			paths := []string{path}
			if version := parameters.GetByInAndName("path", "version"); version != nil {
				paths = nil
				for _, name := range version.Schema.Value.Enum {
					paths = append(paths, strings.Replace(path, "{version}", name.(string), 1))
				}
			}
			public := described.Security != nil && len(*described.Security) == 0
			for _, path := range paths {
				operations = append(operations, operation{method, path, public, parameters.GetByInAndName("header", "ibm-mq-rest-csrf-token") != nil})
			}
		}
	}
	return operations
}

func TestOpenAPIFileHasExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	s, err := Start(Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	ok(t, err)
	defer func() { ok(t, s.Stop()) }()
	described := describedOperations(t)
	for _, route := range s.web.Routes {
		served := operation{route.Method, strings.ReplaceAll(route.Pattern, "...}", "}"), route.Access == web.Anyone, route.Method != "GET" && !route.NoCSRFHeader}
		if i := slices.Index(described, served); i >= 0 {
			described = slices.Delete(described, i, i+1)
		} else {
			t.Errorf("openapi.yaml lacks %+v", served)
		}
	}
	for _, extra := range described {
		t.Errorf("no route serves %+v", extra)
	}
}
