package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strconv"
	"time"
	"unicode/utf8"
)

// limitBodyTime gives the next piece of the body its time. The server lifts the
// deadline at the body's end.
func (r *Request) limitBodyTime() error {
	if r.ContentLength == 0 {
		return nil
	}
	return r.socket.SetReadDeadline(time.Now().Add(paceTime))
}

// Reserve counts a body against the node's limit, until the request ends.
func (r *Request) Reserve(bytes int) error {
	err := r.door.load.reserve(bytes)
	if err == nil {
		r.reserved += bytes
	}
	return err
}

// ReadBody returns the whole body, which may have up to limit bytes.
func (r *Request) ReadBody(limit int) ([]byte, error) {
	tooLong := func() error {
		return Errorf(http.StatusRequestEntityTooLarge, "the request's body may have %d bytes at most", limit)
	}
	if r.ContentLength > int64(limit) {
		return nil, tooLong()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, Errorf(http.StatusUnsupportedMediaType, "the Content-Encoding %.32q is not supported", encoding)
	}
	var body bytes.Buffer
	for more := true; more; {
		if err := r.limitBodyTime(); err != nil {
			return nil, err
		}
		n, err := body.ReadFrom(io.LimitReader(r.Body, paceBytes))
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, Errorf(http.StatusRequestTimeout, "the request's body came at under %d KiB in %v", paceBytes>>10, paceTime)
		case err != nil:
			return nil, Errorf(http.StatusBadRequest, "the request's body cannot be read: %v", err)
		case body.Len() > limit:
			return nil, tooLong()
		}
		if err := r.Reserve(int(n)); err != nil {
			return nil, err
		}
		more = n == paceBytes
	}
	// Left in place, the deadline would end the request's context.
	return body.Bytes(), r.socket.SetReadDeadline(time.Time{})
}

// ReadJSON decodes a body of application/json. Where v has no type for a number, it
// gets a json.Number.
func (r *Request) ReadJSON(v any) error { return r.readJSON(v, MaxJSONBytes) }

func (r *Request) readJSON(v any, limit int) error {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return Errorf(http.StatusUnsupportedMediaType, "the request's Content-Type must be application/json")
	}
	body, err := r.ReadBody(limit)
	if err != nil {
		return err
	}
	if !utf8.Valid(body) {
		return Errorf(http.StatusBadRequest, "the request's JSON is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(v); err != nil {
		return Errorf(http.StatusBadRequest, "the request's JSON cannot be read: %v", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Errorf(http.StatusBadRequest, "the request's JSON has more after its first value")
	}
	return nil
}

// WriteJSON answers with v.
func WriteJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, err = w.Write(body)
	return err
}
