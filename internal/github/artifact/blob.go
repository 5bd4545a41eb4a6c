package artifact

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const blockSize = 8 << 20

// blob writes an Azure block blob. Blocks go one after another, since act appends them in the order of arrival.
type blob struct {
	ctx     context.Context
	service service
	address string
	pending []byte
	blocks  []string
	size    int64
}

func (s service) newBlob(ctx context.Context, address string) *blob {
	return &blob{ctx: ctx, service: s, address: address, pending: make([]byte, 0, blockSize)}
}

func (b *blob) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), blockSize-len(b.pending))
		b.pending, rest = append(b.pending, rest[:n]...), rest[n:]
		if len(b.pending) == blockSize {
			if err := b.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (b *blob) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	// A blob's ids must all have the same length. A block that is sent again under its id replaces itself.
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "block-%06d", len(b.blocks)))
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	if err := b.put("comp=block&blockid="+url.QueryEscape(id), header, b.pending); err != nil {
		return fmt.Errorf("send block %d: %w", len(b.blocks)+1, err)
	}
	b.blocks, b.size, b.pending = append(b.blocks, id), b.size+int64(len(b.pending)), b.pending[:0]
	return nil
}

// commit sends what is pending, and then the list that makes the blocks a blob.
func (b *blob) commit() error {
	if err := b.flush(); err != nil {
		return err
	}
	list := xml.Header + "<BlockList><Latest>" + strings.Join(b.blocks, "</Latest><Latest>") + "</Latest></BlockList>"
	header := http.Header{"Content-Type": {"application/xml"}, "X-Ms-Blob-Content-Type": {"application/zip"}}
	if err := b.put("comp=blocklist", header, []byte(list)); err != nil {
		return fmt.Errorf("send the list of blocks: %w", err)
	}
	return nil
}

// put adds to the signed query and leaves the rest as it was spelled.
func (b *blob) put(query string, header http.Header, body []byte) error {
	separator := "?"
	if strings.Contains(b.address, "?") {
		separator = "&"
	}
	_, err := b.service.send(b.ctx, request{http.MethodPut, b.address + separator + query, header, body, 3 * time.Minute})
	return err
}
