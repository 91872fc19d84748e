#include "src/web/httpd.h"

#include <dlfcn.h>

#define LIBRARY "libmicrohttpd.so.12"
#define FIND(name) (ret->name = (typeof(ret->name))dlsym(library, "MHD_" #name))

struct ch_error *ch_httpd_load(struct ch_httpd *ret)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	if (library && FIND(start_daemon) && FIND(stop_daemon) && FIND(lookup_connection_value) &&
	    FIND(get_connection_info) && FIND(create_response_from_buffer) &&
	    FIND(add_response_header) && FIND(queue_response) && FIND(destroy_response))
		return NULL;
	return ch_error_create(CH_ERROR_SYSTEM, "serving needs libmicrohttpd; install it (%s)",
	                       dlerror());
}
