// The sockets that libcurl has opened. It would go on using an HTTP/2 connection that a firewall or a load
// balancer has silently dropped, and has no call to close one, so that is done here.
#pragma once

#include "base/clock.h"

typedef struct Sockets {
    Arena *arena;
    VECTOR(int) descriptors; // some may have been closed since
} Sockets;

// Also keeps the socket from the programs that we run.
void sockets_add(Sockets *sockets, int descriptor);

// Breaks the connection that has this local port, if nothing has arrived on it for `silence`.
void sockets_break_silent(const Sockets *sockets, int local_port, Milliseconds silence);
