#include "net/url.h"

#include <arpa/inet.h>

static int usual_port(Text scheme) {
    if (text_equal_fold(scheme, TEXT("https"))) {
        return 443;
    }
    return text_equal_fold(scheme, TEXT("http")) ? 80 : 1080;
}

static size_t span_until(Text text, const char *stops) {
    size_t length = 0;
    while (length < text.length && !strchr(stops, text.data[length])) {
        length++;
    }
    return length;
}

bool url_split_authority(Text authority, Text *host, int *port) {
    Text digits = {0};
    if (text_starts_with(authority, TEXT("["))) {
        if (!text_cut(text_from(authority, 1), TEXT("]"), host, &digits)) {
            return false;
        }
        digits = text_without_prefix(digits, TEXT(":"));
    } else {
        text_cut(authority, TEXT(":"), host, &digits);
    }
    int64_t number = 0;
    if (digits.length && (!text_to_integer(digits, &number) || number < 1 || number > UINT16_MAX)) {
        return false;
    }
    *port = (int)number;
    return host->length > 0;
}

bool url_parse(Text text, Url *url) {
    for (size_t index = 0; index < text.length; index++) {
        if ((unsigned char)text.data[index] <= ' ') {
            return false;
        }
    }
    Url parsed = {0};
    Text remainder;
    if (!text_cut(text, TEXT("://"), &parsed.scheme, &remainder)) {
        return false;
    }
    size_t end = span_until(remainder, "/?#");
    size_t at_sign = text_find_last(text_slice(remainder, 0, end), TEXT("@"));
    parsed.authority = text_slice(remainder, at_sign == TEXT_NOT_FOUND ? 0 : at_sign + 1, end);
    parsed.rest = text_from(remainder, end);
    parsed.path = text_slice(parsed.rest, 0, span_until(parsed.rest, "?#"));
    if (!url_split_authority(parsed.authority, &parsed.host, &parsed.port)) {
        return false;
    }
    parsed.port = parsed.port ? parsed.port : usual_port(parsed.scheme);
    *url = parsed;
    return true;
}

bool url_same_origin(const Url *left, const Url *right) {
    return text_equal_fold(left->scheme, right->scheme) && text_equal_fold(left->host, right->host) &&
           left->port == right->port;
}

Text url_for_display(Arena *arena, Text text) {
    Url url;
    if (!url_parse(text, &url)) {
        return TEXT("an invalid URL");
    }
    return text_format(arena, "%.*s://%.*s%.*s", TEXT_ARG(url.scheme), TEXT_ARG(url.authority),
                       TEXT_ARG(url.path));
}

bool address_parse(Text text, Address *address) {
    char string[INET6_ADDRSTRLEN] = {0};
    if (text.length >= sizeof string) {
        return false;
    }
    memcpy(string, text_data(text), text.length);
    *address = (Address){.bytes = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, string, address->bytes + 12) == 1 ||
           inet_pton(AF_INET6, string, address->bytes) == 1;
}

bool host_is_loopback(Text host) {
    static const Address version_4 = {.bytes = {[10] = 0xff, [11] = 0xff, [12] = 127}};
    static const Address version_6 = {.bytes = {[15] = 1}};
    Address address;
    if (!address_parse(host, &address)) {
        return text_equal_fold(host, TEXT("localhost"));
    }
    return memcmp(address.bytes, version_4.bytes, 13) == 0 || memcmp(address.bytes, version_6.bytes, 16) == 0;
}
