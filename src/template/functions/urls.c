// Sprig's urlParse and urlJoin. Unlike net/url.h they take any reference, as Go does: "a/b" and "mailto:x"
// too.
#include "template/call.h"

#include "template/functions/escape.h"

#include <ctype.h>

typedef struct Parts {
    Text scheme;
    Text opaque;
    Text userinfo;
    Text host;
    Text hostname;
    Text path;
    Text query;
    Text fragment;
} Parts;

static bool only_has(Text text, int (*test)(int), const char *signs) {
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (!test((unsigned char)byte) && !(byte && strchr(signs, byte))) {
            return false;
        }
    }
    return true;
}

static int is_not_control(int byte) {
    return !iscntrl(byte);
}

static int fits_host(int byte) {
    return byte >= 0x80 || !escape_is_needed((char)byte, URL_HOST);
}

// Gives it in Go's own spelling.
static bool read_userinfo(Arena *arena, Text text, Text *userinfo) {
    Text user;
    Text password = {0};
    bool has_password = text_cut(text, TEXT(":"), &user, &password);
    if (!only_has(text, isalnum, "-._:~!$&'()*+,;=%@") || !unescape_url(arena, user, &user) ||
        !unescape_url(arena, password, &password)) {
        return false;
    }
    Buffer buffer = {.arena = arena};
    escape_url(&buffer, user, URL_USER);
    buffer_add_string(&buffer, has_password ? ":" : "");
    escape_url(&buffer, password, URL_USER);
    *userinfo = buffer_text(&buffer);
    return true;
}

static bool read_authority(Arena *arena, Text authority, Parts *parts) {
    size_t at = text_find_last(authority, TEXT("@"));
    if (at != TEXT_NOT_FOUND && !read_userinfo(arena, text_slice(authority, 0, at), &parts->userinfo)) {
        return false;
    }
    Text host = text_from(authority, at == TEXT_NOT_FOUND ? 0 : at + 1);
    if (!only_has(host, fits_host, "%") || !unescape_url(arena, host, &parts->host)) {
        return false;
    }
    Text port = {0};
    if (text_starts_with(parts->host, TEXT("["))) {
        return text_cut(text_from(parts->host, 1), TEXT("]"), &parts->hostname, &port) &&
               (!port.length || (port.data[0] == ':' && only_has(text_from(port, 1), isdigit, "")));
    }
    parts->hostname = text_slice(parts->host, 0, text_find_last(parts->host, TEXT(":")));
    return only_has(text_from(parts->host, parts->hostname.length + 1), isdigit, "");
}

static bool colon_comes_first(Text path) {
    return text_find(path, TEXT(":")) < text_find(path, TEXT("/"));
}

static bool read_url(Arena *arena, Text rest, Parts *parts) {
    text_cut(rest, TEXT("#"), &rest, &parts->fragment);
    if (!only_has(rest, is_not_control, "") || !unescape_url(arena, parts->fragment, &parts->fragment)) {
        return false;
    }
    text_cut(rest, TEXT("?"), &rest, &parts->query);
    Text scheme;
    Text after;
    if (text_cut(rest, TEXT(":"), &scheme, &after) && scheme.length &&
        isalpha((unsigned char)scheme.data[0]) && only_has(scheme, isalnum, "+-.")) {
        parts->scheme = text_lower(arena, scheme);
        rest = after;
    }
    if (parts->scheme.length && !text_starts_with(rest, TEXT("/"))) {
        parts->opaque = rest;
        return true;
    }
    if (text_starts_with(rest, TEXT("//")) &&
        (parts->scheme.length || !text_starts_with(rest, TEXT("///")))) {
        rest = text_from(rest, 2);
        size_t slash = text_find(rest, TEXT("/"));
        if (!read_authority(arena, text_slice(rest, 0, slash), parts)) {
            return false;
        }
        rest = text_from(rest, slash);
    }
    return !colon_comes_first(rest) && unescape_url(arena, rest, &parts->path);
}

static Value *run_parse(TemplateCall *call) {
    Parts parts = {0};
    if (!read_url(call->arena, call_text(call, 0), &parts)) {
        // A URL may hold a password, so it is not quoted.
        Text path = text_or(template_argument_path(call, 0), TEXT("its argument"));
        return template_fail(call, "urlParse cannot read %.*s as a URL", TEXT_ARG(path));
    }
    Value *map = value_new_map(call->arena);
    value_set_text(call->arena, map, "scheme", parts.scheme);
    value_set_text(call->arena, map, "opaque", parts.opaque);
    value_set_text(call->arena, map, "userinfo", parts.userinfo);
    value_set_text(call->arena, map, "host", parts.host);
    value_set_text(call->arena, map, "hostname", parts.hostname);
    value_set_text(call->arena, map, "path", parts.path);
    value_set_text(call->arena, map, "query", parts.query);
    value_set_text(call->arena, map, "fragment", parts.fragment);
    return map;
}

static Text part_named(TemplateCall *call, const char *name) {
    const Value *part = value_at(call->arguments[0], name);
    if (part && !is_string(part)) {
        template_fail(call, "urlJoin needs a string as %s, not %s", name, describe_type(call->set, part));
    }
    return value_text(part);
}

static void add_location(Buffer *output, const Parts *parts) {
    bool has_authority = parts->host.length || parts->userinfo.length;
    if (has_authority || (parts->scheme.length && parts->path.length)) {
        buffer_add(output, TEXT("//"));
        buffer_add(output, parts->userinfo);
        buffer_add_string(output, parts->userinfo.length ? "@" : "");
        escape_url(output, parts->host, URL_HOST);
    } else if (colon_comes_first(parts->path)) {
        buffer_add(output, TEXT("./"));
    }
    if (parts->host.length && parts->path.length && parts->path.data[0] != '/') {
        buffer_add_byte(output, '/');
    }
    escape_url(output, parts->path, URL_PATH);
}

static Value *run_join(TemplateCall *call) {
    Buffer *output = call_output(call);
    Parts parts = {.scheme = part_named(call, "scheme"),
                   .opaque = part_named(call, "opaque"),
                   .host = part_named(call, "host"),
                   .path = part_named(call, "path"),
                   .query = part_named(call, "query"),
                   .fragment = part_named(call, "fragment")};
    if (!read_userinfo(call->arena, part_named(call, "userinfo"), &parts.userinfo)) {
        return template_fail(call, "urlJoin cannot read the userinfo");
    }
    buffer_add(output, parts.scheme);
    buffer_add_string(output, parts.scheme.length ? ":" : "");
    buffer_add(output, parts.opaque);
    if (!parts.opaque.length) {
        add_location(output, &parts);
    }
    buffer_add_string(output, parts.query.length ? "?" : "");
    buffer_add(output, parts.query);
    buffer_add_string(output, parts.fragment.length ? "#" : "");
    escape_url(output, parts.fragment, URL_FRAGMENT);
    return call_finish(call);
}

// Helm too looks nothing up unless it is told to.
static Value *run_host_by_name(TemplateCall *call) {
    return call_string(call, TEXT(""));
}

const TemplateFunction sprig_urls[] = {
    {"urlParse", "s", run_parse}, {"urlJoin", "m", run_join}, {"getHostByName", "s", run_host_by_name}, {0}};
