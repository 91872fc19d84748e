#include "src/query/user_source.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

// At any depth, since a sysroot may come before it. `folder` has a slash at each end.
static bool lies_in(const char *path, const char *folder)
{
	return strstr(path, folder) || ch_starts_with(path, folder + 1);
}

bool ch_is_library_source(const char *path)
{
	static const char *const folders[] = {
	    "/usr/include/", "/usr/local/include/", "/usr/lib/",         "/usr/lib64/",
	    "/include/c++/", "/nix/store/",         "/third_party/",     "/third-party/",
	    "/thirdparty/",  "/3rdparty/",          "/vendor/",          "/_deps/",
	    "/.conan/",      "/.conan2/",           "/vcpkg_installed/",
	};
	for (size_t i = 0; i < CH_LENGTH(folders); i++) {
		if (lies_in(path, folders[i]))
			return true;
	}
	return false;
}

bool ch_is_system_module(const char *path)
{
	return ch_starts_with(path, "/lib/") || ch_starts_with(path, "/lib64/") ||
	       lies_in(path, "/usr/lib/") || lies_in(path, "/usr/lib64/");
}
