// Which proxy a URL goes through. It follows Go, and so kubectl and Helm, where libcurl's own rules differ.
#pragma once

#include "net/url.h"

// From HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in upper or else lower case. Empty means a direct connection.
Text proxy_from_environment(const Url *url);

// Whether a NO_PROXY list names the URL's host: by address, range, domain, or any of them with a port.
bool proxy_is_bypassed(Text no_proxy, const Url *url);

// The proxy as libcurl must be given it; empty if it is not an http, https or socks5 URL.
Text proxy_normalize(Arena *arena, Text proxy);
