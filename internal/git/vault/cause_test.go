package vault

import (
	"strings"
	"testing"
)

func TestNoNameChangesTheCause(t *testing.T) {
	const (
		hungUp  = "\nfatal: the remote end hung up unexpectedly"
		ruleset = "remote: error: GH013: Repository rule violations found for REF.\nremote: \n"
		byRules = "push declined due to repository rule violations"
		byHook  = "pre-receive hook declined"
		access  = "fatal: unable to access 'URL/': "
	)
	cases := []struct {
		want Cause
		// rejected is the reason that the remote gave for the ref, if it gave one.
		rejected, stderr string
	}{
		{Unreachable, "", access + "The requested URL returned error: 502"},
		{Unreachable, "", access + "The requested URL returned error: 429"},
		{Unreachable, "", access + "Failed to connect to localhost port 403 after 401 ms: Couldn't connect to server"},
		{Unreachable, "", access + "CONNECT tunnel failed, response 403"},
		{Unreachable, "", access + "GnuTLS recv error (-110): The TLS connection was non-properly terminated."},
		{Unreachable, "", "error: RPC failed; HTTP 503 curl 22 The requested URL returned error: 503" + hungUp},
		{Unreachable, "", "error: RPC failed; curl 52 Empty reply from server"},
		{Unreachable, "", "fetch-pack: unexpected disconnect while reading sideband packet\nfatal: early EOF"},
		{Unreachable, "Internal Server Error", "remote: Internal Server Error"},
		{Unreachable, "Unable to determine if workflow can be created or updated due to timeout", ""},
		{Unauthorized, "", "remote: Invalid username or token.\nfatal: Authentication failed for 'URL/'"},
		{Unauthorized, "", "fatal: could not read Username for 'URL': terminal prompts disabled"},
		{Forbidden, "", "remote: Permission to NAME.git denied.\n" + access + "The requested URL returned error: 403"},
		{Forbidden, "", "error: RPC failed; HTTP 403 curl 22 The requested URL returned error: 403" + hungUp},
		{Forbidden, "permission denied", ""},
		{DiskFull, "", "fatal: sha1 file 'NAME' write error. Out of diskspace" + hungUp},
		{DiskFull, "unpacker error", "remote: fatal: unable to write loose object file: No space left on device"},
		{CheckedOut, "branch is currently checked out", "remote: error: refusing to update checked out branch: REF"},
		{RefInTheWay, "failed to update ref", "remote: error: cannot lock ref 'REF': 'refs/heads/salvage' exists"},
		{RefusedWorkflow, "refusing to allow a GitHub App to create or update workflow `NAME` without permission", ""},
		{RefusedSecret, byRules, ruleset + "remote: - GITHUB PUSH PROTECTION\nremote:      path: NAME:3"},
		{RefusedUnsigned, byRules, ruleset + "remote: - Commits must have verified signatures."},
		{RefusedByRule, byRules, ruleset + "remote: - Cannot create ref due to creations being restricted."},
		{RefusedByRule, "protected branch hook declined", "remote: error: GH006: Protected branch update failed for REF."},
		{Refused, byHook, "remote: error: File NAME is 120.00 MB; this exceeds GitHub's file size limit of 100.00 MB"},
		{Refused, byHook, "remote: Internal Server Error\nremote: " + access + "The requested URL returned error: 502"},
		{Refused, "hook declined", "remote: permission denied\nremote: write: No space left on device"},
		{Refused, "deny updating a hidden ref", ""},
		{Refused, "", "error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413" + hungUp},
		{UnknownCause, "", "fatal: couldn't find remote ref REF"},
		{UnknownCause, "", "remote: Repository not found.\nfatal: repository 'URL/' not found"},
	}
	for _, name := range []string{
		"fix", "issue-401", "issue-512", "fix-tls", "timeout", "app403", "workflow", "secret", "GH013", "it's",
		"push protection", "early EOF", "HTTP 403", "verified signatures",
	} {
		url, ref := "https://localhost/us/"+name, "refs/heads/salvage/"+strings.ReplaceAll(name, " ", "-")
		fill := strings.NewReplacer("NAME", name, "URL returned", "URL returned", "URL", url, "REF", ref).Replace
		for _, c := range cases {
			var refs []refStatus
			if c.rejected != "" {
				refs = refStatuses("!\tabc:" + ref + "\t[remote rejected] (" + fill(c.rejected) + ")\n")
			}
			stderr := fill(c.stderr + "\nerror: failed to push some refs to 'URL'\n")
			if got := findCause(url, stderr, refs); got != c.want {
				t.Errorf("the cause is %q, want %q, for %v and:\n%s", got, c.want, refs, stderr)
			}
		}
	}
}
