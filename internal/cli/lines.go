package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"raftmq/mq"
)

var errTooLong = &mq.Error{
	Reason: mq.MessageTooBigForQueueManager,
	Detail: fmt.Sprintf("the message is longer than %d bytes, which is the most that MAXMSGL allows", mq.MaxMessageBytes),
}

// messageLines yields each line of input, without its LF or CRLF, as soon as it
// is complete. A byte order mark is dropped, and UTF-16 that has one becomes
// UTF-8; other bytes are untouched. An error, such as a line of more than limit
// bytes, ends the sequence.
func messageLines(input io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := bufio.NewReaderSize(input, 64<<10)
		// BOMOverride waits for three bytes, which would hold back a slow pipe's
		// short first line. No mark begins with a byte below 0xEF.
		if first, err := reader.Peek(1); err != nil {
			if !errors.Is(err, io.EOF) {
				yield(nil, err)
			}
			return
		} else if first[0] >= 0xEF {
			reader = bufio.NewReader(transform.NewReader(reader, unicode.BOMOverride(transform.Nop)))
		}
		for {
			line, err := readLine(reader, limit)
			last := errors.Is(err, io.EOF)
			switch {
			case last && len(line) == 0:
				return
			case len(line) > limit:
				err = errTooLong
			case last:
				err = nil
			}
			if !yield(line, err) || err != nil || last {
				return
			}
		}
	}
}

// readLine gives up on a line as soon as it is known to be longer than limit.
func readLine(reader *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		if err == nil {
			return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) || len(line) > limit+len("\r") {
			return line, err
		}
	}
}

// wholeMessage yields all of input as one body.
func wholeMessage(input io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		body, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
		if len(body) > limit {
			err = errTooLong
		}
		yield(body, err)
	}
}
