#!/usr/bin/env bash
# Salvage puts this before npm and corepack. Both install beside Node, which the sandbox keeps read-only.
PATH=${PATH//"${0%/*}:"/}
case "${0##*/} $* " in
  *" --install-directory"* | *" --prefix"*) ;;
  "corepack enable "* | "corepack disable "*) set -- "$@" --install-directory "$HOME/.local/bin" ;;
  "npm root "*) ;;
  npm*" -g "* | npm*" --global "* | "npm link "*) export npm_config_prefix=$HOME/.local ;;
esac
exec "${0##*/}" "$@"
