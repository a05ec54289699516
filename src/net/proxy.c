#include "net/proxy.h"

#include <stdlib.h>

static Text either_variable(const char *upper, const char *lower) {
    return text_or(text_of(getenv(upper)), text_of(getenv(lower)));
}

static bool range_contains(Text network, Text length, Text host) {
    Address first;
    Address address;
    int64_t bits = 0;
    if (!address_parse(network, &first) || !address_parse(host, &address) ||
        !text_to_integer(length, &bits) || bits < 0 || bits > 128) {
        return false;
    }
    bits += text_contains(network, TEXT(":")) ? 0 : 96;
    if (bits > 128) {
        return false;
    }
    for (int64_t bit = 0; bit < bits; bit++) {
        if ((first.bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80 >> (bit % 8))) {
            return false;
        }
    }
    return true;
}

// "example.com" is itself and all below it; ".example.com" and "*.example.com" are only what is below.
static bool domain_contains(Text domain, Text host) {
    if (text_starts_with(domain, TEXT("*."))) {
        domain = text_from(domain, 1);
    }
    if (host.length <= domain.length) {
        return text_equal_fold(host, domain);
    }
    size_t start = host.length - domain.length;
    return text_equal_fold(text_from(host, start), domain) &&
           (domain.data[0] == '.' || host.data[start - 1] == '.');
}

static bool entry_matches(Text entry, const Url *url) {
    Text host;
    Text length;
    if (text_cut(entry, TEXT("/"), &host, &length)) {
        return range_contains(host, length, url->host);
    }
    Address address;
    int port = 0;
    if (!address_parse(entry, &address) && !url_split_authority(entry, &host, &port)) {
        return false;
    }
    if (port && port != url->port) {
        return false;
    }
    Address target;
    if (address_parse(url->host, &target)) {
        return address_parse(host, &address) && memcmp(&address, &target, sizeof target) == 0;
    }
    return domain_contains(host, url->host);
}

bool proxy_is_bypassed(Text no_proxy, const Url *url) {
    Text entry;
    while (text_next(&no_proxy, ',', &entry)) {
        entry = text_trim(entry);
        if (text_is(entry, "*") || entry_matches(entry, url)) {
            return true;
        }
    }
    return false;
}

Text proxy_from_environment(const Url *url) {
    Text proxy = text_equal_fold(url->scheme, TEXT("https")) ? either_variable("HTTPS_PROXY", "https_proxy")
                                                             : either_variable("HTTP_PROXY", "http_proxy");
    if (!proxy.length || host_is_loopback(url->host) ||
        proxy_is_bypassed(either_variable("NO_PROXY", "no_proxy"), url)) {
        return (Text){0};
    }
    return proxy;
}

Text proxy_normalize(Arena *arena, Text proxy) {
    if (!text_contains(proxy, TEXT("://"))) {
        proxy = text_format(arena, "http://%.*s", TEXT_ARG(proxy));
    }
    Url url;
    if (!url_parse(proxy, &url)) {
        return (Text){0};
    }
    Text scheme = text_lower(arena, url.scheme);
    if (!text_among(scheme, "http https socks5 socks5h")) {
        return (Text){0};
    }
    // Go leaves names for a SOCKS proxy to resolve, and an HTTP proxy's usual port is 80, not libcurl's 1080.
    scheme = text_is(scheme, "socks5") ? TEXT("socks5h") : scheme;
    Text login = text_slice(proxy, url.scheme.length + 3, (size_t)(url.authority.data - proxy.data));
    bool bracketed = text_contains(url.host, TEXT(":"));
    return text_format(arena, "%.*s://%.*s%s%.*s%s:%d", TEXT_ARG(scheme), TEXT_ARG(login),
                       bracketed ? "[" : "", TEXT_ARG(url.host), bracketed ? "]" : "", url.port);
}
