package rest_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/internal/server"
	"raftmq/mq"
)

// described is a node whose every answer is held to the OpenAPI file that it serves.
type described struct {
	*testing.T
	base   string
	user   string // with the password "password of USER"; blank for none
	conn   *client.Conn
	api    *openapi3.T
	router routers.Router
}

func startDescribed(t *testing.T) *described {
	t.Parallel()
	d := &described{T: t}
	node, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	d.must(err)
	t.Cleanup(func() { d.must(node.Stop()) })
	d.base = "http://" + node.Address()
	d.conn, err = client.Connect(t.Context(), node.Address())
	d.must(err)
	t.Cleanup(func() { _ = d.conn.Close() }) // a first user may have ended it

	_, _, file := d.send(http.MethodGet, "/raftmq/v1/openapi.yaml", "")
	d.api, err = openapi3.NewLoader().LoadFromData(file)
	d.must(err)
	d.api.Servers = nil
	for _, item := range d.api.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					closeSchema(content.Schema)
				}
			}
		}
	}
	d.router, err = legacy.NewRouter(d.api)
	d.must(err)
	return d
}

// closeSchema makes a fault of a field that the file leaves out. The file itself must let answers grow.
func closeSchema(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	if len(schema.Properties) > 0 {
		schema.AdditionalProperties.Has = new(false)
	}
	closeSchema(schema.Items)
	for _, property := range schema.Properties {
		closeSchema(property)
	}
}

func (d *described) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *described) mqsc(commands ...string) {
	d.Helper()
	for _, command := range commands {
		_, err := d.conn.MQSC(d.Context(), command)
		d.must(err)
	}
}

func (d *described) put(queue string, messages ...*mq.Message) (last mq.ID) {
	d.Helper()
	for _, m := range messages {
		var err error
		last, err = d.conn.Put(d.Context(), queue, m)
		d.must(err)
	}
	return last
}

func (d *described) send(method, path, body string) (*http.Request, *http.Response, []byte) {
	d.Helper()
	request, err := http.NewRequestWithContext(d.Context(), method, d.base+path, strings.NewReader(body))
	d.must(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Ibm-Mq-Rest-Csrf-Token": {""}}
	if d.user != "" {
		request.SetBasicAuth(d.user, "password of "+d.user)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	d.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	d.must(err)
	return request, response, answer
}

// ask GETs a path, or POSTs the body if there is one. The answer must have that status, and each of the texts.
func (d *described) ask(path, body string, status int, texts ...string) []byte {
	d.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, response, answer := d.send(method, strings.ReplaceAll(path, " ", "+"), body)
	if response.StatusCode != status {
		d.Fatalf("%s %s: got status %d, want %d: %.2000s", path, body, response.StatusCode, status, answer)
	}
	for _, text := range texts {
		if !bytes.Contains(answer, []byte(text)) {
			d.Fatalf("%s %s: the answer lacks %s: %.2000s", path, body, text, answer)
		}
	}
	route, parameters, err := d.router.FindRoute(request)
	d.must(err)
	for name := range request.URL.Query() {
		if status == http.StatusOK && route.Operation.Parameters.GetByInAndName("query", name) == nil {
			d.Errorf("openapi.yaml lacks the parameter %s of %s", name, route.Path)
		}
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters},
		Status:                 status, Header: response.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	if err := openapi3filter.ValidateResponse(d.Context(), input.SetBodyBytes(answer)); err != nil {
		d.Fatalf("%s: the answer does not fit openapi.yaml: %.400v", path, err)
	}
	return answer
}

func (d *described) read(path string, into any) {
	d.Helper()
	d.must(json.Unmarshal(d.ask(path, "", http.StatusOK), into))
}

// TestEveryGetFitsItsDescription fills each in from the file's own examples.
func TestEveryGetFitsItsDescription(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(COPY) MAXDEPTH(1)", "DEFINE QLOCAL(ORDERS) STREAMQ(COPY) DESCR('orders') BOQNAME(COPY)", "DEFINE QALIAS(IN) TARGET(ORDERS)",
		"DEFINE SUB(PRICES) TOPICSTR('prices/#') DEST(ORDERS)", "DEFINE CHANNEL(APPS) CHLTYPE(SVRCONN)", "DEFINE QREMOTE(FAR) RNAME(Q) RQMNAME(QM2)")
	d.put("ORDERS", mq.Text("first"), mq.Text("second"))
	_, err := d.conn.Open(d.Context(), "ORDERS", mq.Input)
	d.must(err)
	for path, item := range d.api.Paths.Map() {
		if item.Get == nil || item.Get.Responses.Status(http.StatusOK) == nil {
			continue
		}
		query := url.Values{}
		for _, parameter := range append(item.Parameters, item.Get.Parameters...) {
			example, given := parameter.Value.Example.(string)
			if path = strings.Replace(path, "{"+parameter.Value.Name+"}", example, 1); given && parameter.Value.In == "query" {
				query.Set(parameter.Value.Name, example)
			}
		}
		d.ask(path+"?"+query.Encode(), "", http.StatusOK)
	}
}
