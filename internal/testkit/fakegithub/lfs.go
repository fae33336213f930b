package fakegithub

import (
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// serveLFSBatch says where each large file is to be sent or fetched. As in a private repository, both take the token.
func (s *Server) serveLFSBatch(w http.ResponseWriter, r *http.Request) {
	if !s.mayPush(r) {
		w.Header().Set("LFS-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Requires authentication", http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body)
	operation := gjson.GetBytes(body, "operation").String()
	objects := []object{}
	for _, wanted := range gjson.GetBytes(body, "objects").Array() {
		oid := wanted.Get("oid").String()
		item := object{"oid": oid, "size": wanted.Get("size").Int()}
		_, stored := s.largeFiles.Load(oid)
		if operation == "download" || !stored {
			item["actions"] = object{operation: object{"href": s.URL + "/lfs/" + oid}}
		}
		objects = append(objects, item)
	}
	answer{status: http.StatusOK, body: object{"objects": objects}}.write(w)
}

func (s *Server) serveLargeFile(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut {
		content, _ := io.ReadAll(r.Body)
		s.largeFiles.Store(r.PathValue("oid"), content)
		return
	}
	content, found := s.largeFiles.Load(r.PathValue("oid"))
	if !found {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(content.([]byte))
}
