package rest

import (
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"raftmq/internal/door/web"
	"raftmq/mq"
)

const binaryType = "application/octet-stream"

// readMessageBody fills in the body, and the format that its type calls for.
func readMessageBody(r *web.Request, msg *mq.Message) (err error) {
	given := r.Header.Get("Content-Type")
	media, parameters, err := mime.ParseMediaType(given)
	switch {
	case err == nil && media == binaryType:
	case err == nil && isTextType(media) && slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, strings.ToLower(parameters["charset"])):
		msg.Format = mq.FormatString
	default:
		return web.Errorf(http.StatusUnsupportedMediaType,
			"the Content-Type is %.100q: give text/plain, application/json or application/xml for UTF-8 text, or %s for any bytes", given, binaryType)
	}
	if msg.Body, err = r.ReadBody(mq.MaxMessageBytes); err != nil {
		return err
	}
	if msg.Format == mq.FormatString && !utf8.Valid(msg.Body) {
		return web.Errorf(http.StatusBadRequest, "the body is not UTF-8 text: send it as %s", binaryType)
	}
	return nil
}

func isTextType(media string) bool {
	return strings.HasPrefix(media, "text/") || media == "application/json" || media == "application/xml" ||
		strings.HasSuffix(media, "+json") || strings.HasSuffix(media, "+xml")
}

// contentTypeOf is never one that a browser would run.
func contentTypeOf(msg *mq.Message) string {
	if strings.TrimRight(msg.Format, " ") == mq.FormatString && utf8.Valid(msg.Body) {
		return "text/plain;charset=utf-8"
	}
	return binaryType
}
