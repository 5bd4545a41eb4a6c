# shellcheck shell=bash disable=SC1090,SC2086
# Bash reads this before each of the agent's commands, in which GEMINI_CLI is set.
if [ -n "${GEMINI_CLI-}" ]; then
	[ -z "$SALVAGE_GITHUB_SHA" ] || export GITHUB_SHA="$SALVAGE_GITHUB_SHA"
	[ -z "$SALVAGE_SURFACE" ] || export SURFACE="$SALVAGE_SURFACE"
	unset BASH_ENV $SALVAGE_WITHHELD
	[ -z "$SALVAGE_BASH_ENV" ] || export BASH_ENV="$SALVAGE_BASH_ENV"
	unset SALVAGE_GITHUB_SHA SALVAGE_SURFACE SALVAGE_BASH_ENV SALVAGE_WITHHELD
	[ ! -r "${BASH_ENV-}" ] || . "$BASH_ENV"
elif [ -r "$SALVAGE_BASH_ENV" ]; then
	. "$SALVAGE_BASH_ENV"
fi
