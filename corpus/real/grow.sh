#!/usr/bin/env bash
# Follows the protocol of causes.h.
declare -A seen

remember() {
	while ((${#seen[@]} < $1)); do
		seen[/var/spool/incoming/${#seen[@]}]="seen after ${#seen[@]} others"
	done
}

remember 500
while echo ready && read -r; do
	remember 20000
done
