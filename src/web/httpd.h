// libmicrohttpd brings in a TLS library, which takes as long to load as a small dump takes to
// analyse. So only a server loads it.
#pragma once

#include "base/error.h"

#include <microhttpd.h>

struct ch_httpd {
	typeof(MHD_start_daemon) *start_daemon;
	typeof(MHD_stop_daemon) *stop_daemon;
	typeof(MHD_lookup_connection_value) *lookup_connection_value;
	typeof(MHD_get_connection_info) *get_connection_info;
	typeof(MHD_create_response_from_buffer) *create_response_from_buffer;
	typeof(MHD_add_response_header) *add_response_header;
	typeof(MHD_queue_response) *queue_response;
	typeof(MHD_destroy_response) *destroy_response;
};

// The library stays loaded.
struct ch_error *ch_httpd_load(struct ch_httpd *ret);
