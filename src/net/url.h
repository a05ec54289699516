// The parts of a URL. All borrow from its text.
#pragma once

#include "base/text.h"

typedef struct Url {
    Text scheme;
    Text authority; // host and port as written, with no user or password
    Text host;      // with no brackets
    int port;       // the scheme's usual one where none is written
    Text path;
    Text rest; // the path and all that follows it
} Url;

// Needs a scheme and a host, and no white space.
bool url_parse(Text text, Url *url);

// Splits "host", "host:port" or "[address]:port". The port is 0 where there is none.
bool url_split_authority(Text authority, Text *host, int *port);

// Whether scheme, host and port agree: the test for where credentials may go.
bool url_same_origin(const Url *left, const Url *right);

// Without the user, password and query, which may be secret.
Text url_for_display(Arena *arena, Text text);

// An IPv4 or IPv6 address, the first kind mapped into the second.
typedef struct Address {
    uint8_t bytes[16];
} Address;

bool address_parse(Text text, Address *address);

// "localhost", or a loopback address.
bool host_is_loopback(Text host);
