package proxy

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"strings"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

// keyring has a stand-in for each real key.
type keyring struct {
	standIn map[string]string
	secrets *redact.Secrets
	swap    *strings.Replacer
}

func newKeyring(providers []Provider) keyring {
	k := keyring{standIn: map[string]string{}}
	var secrets, pairs []string
	for _, p := range providers {
		for name, key := range p.keys {
			// Some agents take only a key that begins like this. The name explains it in a provider's complaint.
			k.standIn[key] = "sk-salvage-proxy-" + rand.Text()
			secrets = append(secrets, redact.FromEnv([]string{name + "=" + key})...)
		}
	}
	// One key may be part of another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, key := range secrets {
		pairs = append(pairs, key, k.standIn[key])
	}
	k.secrets, k.swap = redact.New(secrets...), strings.NewReplacer(pairs...)
	return k
}

// Secrets gives the keys in an environment that a proxy would keep from the agent. A word such as "ollama", which a
// local server takes for a key, is not among them: it is in ordinary text too.
func Secrets(getenv func(string) string) (found []string) {
	for _, api := range APIs {
		for _, name := range api.Keys {
			found = append(found, redact.FromEnv([]string{name + "=" + getenv(name)})...)
		}
	}
	return found
}

// Disguise puts the run's keys in place of the real ones in a text.
func (p *Proxy) Disguise(text string) string { return p.keys.swap.Replace(text) }

// Shell gives the shell in which an agent finds the proxy, and in which no variable holds a real key.
func (p *Proxy) Shell(sh proc.Shell) proc.Shell {
	sh.Env = slices.Clone(sh.Env)
	for i, entry := range sh.Env {
		sh.Env[i] = p.Disguise(entry)
	}
	sh.Env = slices.DeleteFunc(sh.Env, p.keys.secrets.Contains) // It is there in an encoding.
	for _, d := range p.doors {
		for _, name := range slices.Sorted(maps.Keys(d.keys)) {
			sh = sh.With(name, p.keys.standIn[d.keys[name]])
		}
		for i, name := range d.API.Addresses {
			if i == 0 || sh.Getenv(name) != "" {
				sh = sh.With(name, d.address)
			}
		}
	}
	return bypassForLoopback(sh)
}

// bypassForLoopback keeps the agent from asking the network's own proxy for ours.
func bypassForLoopback(sh proc.Shell) proc.Shell {
	isSet := func(name string) bool { return sh.Getenv(name)+sh.Getenv(strings.ToUpper(name)) != "" }
	if !slices.ContainsFunc([]string{"http_proxy", "https_proxy", "all_proxy"}, isSet) {
		return sh
	}
	lower, upper := sh.Getenv("no_proxy"), sh.Getenv("NO_PROXY")
	add := func(list string) string {
		if list == "*" {
			return list
		}
		return strings.TrimPrefix(list+",127.0.0.1", ",")
	}
	return sh.With("no_proxy", add(cmp.Or(lower, upper))).With("NO_PROXY", add(cmp.Or(upper, lower)))
}

// keyHeaders are where the APIs and their gateways take a key.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// credentials gives the headers that carry the real keys for which a request has stand-ins. Each goes where its
// stand-in came, so that the agent decides how it is sent. With none, the request is not the agent's.
func (d *door) credentials(r *http.Request) http.Header {
	found := http.Header{}
	for _, name := range keyHeaders {
		given, scheme := r.Header.Get(name), ""
		switch name {
		case "Authorization":
			_, given, _ = strings.Cut(given, " ")
			scheme = "Bearer "
		case "X-Goog-Api-Key":
			given = cmp.Or(given, r.URL.Query().Get("key"))
		}
		for _, key := range d.keys {
			if subtle.ConstantTimeCompare([]byte(given), []byte(d.proxy.keys.standIn[key])) == 1 {
				found.Set(name, scheme+key)
			}
		}
	}
	return found
}
