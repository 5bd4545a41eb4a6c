package artifact

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const blockSize = 8 << 20

// putBlob writes an Azure block blob to a signed address, and returns its size. Blocks go one after another, since act
// appends them in the order of arrival.
func (s service) putBlob(ctx context.Context, address string, content io.Reader) (size int64, _ error) {
	// The signed query must stay as it was spelled.
	if strings.Contains(address, "?") {
		address += "&"
	} else {
		address += "?"
	}
	put := func(query string, header http.Header, body []byte) error {
		_, err := s.send(ctx, request{http.MethodPut, address + query, header, body, 3 * time.Minute})
		return err
	}
	var ids []string
	for block := make([]byte, blockSize); ; {
		n, err := io.ReadFull(content, block)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
		// A blob's ids must all have the same length. A block that is sent again under its id replaces itself.
		id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "block-%06d", len(ids)))
		ids, size = append(ids, id), size+int64(n)
		header := http.Header{"Content-Type": {"application/octet-stream"}}
		if err := put("comp=block&blockid="+url.QueryEscape(id), header, block[:n]); err != nil {
			return 0, fmt.Errorf("send block %d: %w", len(ids), err)
		}
	}
	list := xml.Header + "<BlockList><Latest>" + strings.Join(ids, "</Latest><Latest>") + "</Latest></BlockList>"
	header := http.Header{"Content-Type": {"application/xml"}, "X-Ms-Blob-Content-Type": {"application/zip"}}
	if err := put("comp=blocklist", header, []byte(list)); err != nil {
		return 0, fmt.Errorf("send the list of blocks: %w", err)
	}
	return size, nil
}
