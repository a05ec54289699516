#include "net/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

// The kernel counts in ticks of up to 10 ms.
#define TICK_MARGIN 20

void sockets_add(Sockets *sockets, int descriptor) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    for (size_t index = 0; index < sockets->descriptors.count; index++) {
        if (sockets->descriptors.items[index] == descriptor) {
            return;
        }
    }
    VECTOR_PUSH(sockets->arena, &sockets->descriptors, descriptor);
}

static bool has_local_port(int descriptor, int port) {
    // The port is at the same place in an IPv4 address.
    struct sockaddr_in6 address = {0};
    socklen_t length = sizeof address;
    return getsockname(descriptor, (struct sockaddr *)&address, &length) == 0 &&
           ntohs(address.sin6_port) == port;
}

void sockets_break_silent(const Sockets *sockets, int local_port, Milliseconds silence) {
    for (size_t index = 0; index < sockets->descriptors.count; index++) {
        int descriptor = sockets->descriptors.items[index];
        struct tcp_info state;
        socklen_t length = sizeof state;
        if (has_local_port(descriptor, local_port) &&
            getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &state, &length) == 0 &&
            (Milliseconds)state.tcpi_last_data_recv + TICK_MARGIN >= silence) {
            shutdown(descriptor, SHUT_RDWR);
        }
    }
}
