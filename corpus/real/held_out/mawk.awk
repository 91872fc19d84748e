# Follows the protocol of causes.h.
function remember(steps) {
	while (steps-- > 0)
		seen["GET /articles/" ++serial "/comments"] = "first seen on line " serial
	print "ready"
	fflush()
}

BEGIN { remember(2000) }
{ remember(80000) }
