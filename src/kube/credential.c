#include "kube/credential.h"

#include "base/buffer.h"
#include "base/regex.h"
#include "kube/redact.h"

#include <ctype.h>
#include <pthread.h>

#define LONGEST_NAME 64

// A variable's name has words, and the telling one need not be the last: JWT_KEY, DB_PASSWORD_READER.
static bool is_credential_variable(Text name) {
    size_t last = text_find_last(name, TEXT("_"));
    if (last == TEXT_NOT_FOUND || !isupper((unsigned char)name.data[name.length - 1])) {
        return false;
    }
    Text ending = text_from(name, last + 1);
    Text stem = text_slice(name, 0, last);
    Text qualifier = text_from(stem, text_find_last(stem, TEXT("_")) + 1);
    if (text_among(ending, "KEY SALT")) {
        return !text_among(qualifier,
                           "PUBLIC PUB LABEL ANNOTATION TOPOLOGY PARTITION CACHE SORT PRIMARY TAINT");
    }
    return text_among(qualifier, "PASSWORD PASSWD SECRET TOKEN") &&
           !text_among(ending, "FILE PATH DIR NAME NAMESPACE URL URI ENDPOINT TTL LENGTH POLICY TYPE ENABLED "
                               "REQUIRED EXPIRY TIMEOUT AUDIENCE ISSUER HEADER");
}

bool credential_is_named(Text name) {
    static const char *const endings[] = {
        "password",   "passwd",     "passphrase",  "pwd",     "secret",        "token",         "apikey",
        "accesskey",  "privatekey", "secretkey",   "authkey", "accountkey",    "masterkey",     "signingkey",
        "licensekey", "credential", "credentials", "keydata", "encryptionkey", "secretkeybase", "sharedkey",
        "sshkey",     "clientkey",  "appkey",      "cookie"};
    char letters[LONGEST_NAME];
    Text word = {letters, 0};
    name = text_from(name, name.length > LONGEST_NAME ? name.length - LONGEST_NAME : 0);
    for (size_t index = 0; index < name.length; index++) {
        if (isalpha((unsigned char)name.data[index])) {
            letters[word.length++] = (char)tolower((unsigned char)name.data[index]);
        }
    }
    if (text_starts_with(word, TEXT("existing")) || text_ends_with(word, TEXT("pullsecret")) ||
        text_among(word, "pwd oldpwd bypass")) {
        return false;
    }
    bool named = text_is(word, "auth") || is_credential_variable(name) ||
                 (text_ends_with(word, TEXT("pass")) && !text_ends_with(word, TEXT("proxypass")));
    for (size_t index = 0; !named && index < COUNT_OF(endings); index++) {
        named = text_ends_with(word, text_of(endings[index]));
    }
    return named;
}

// Where a pattern has a group, that is the credential; else all of it is.
static const char *const shapes =
    "-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\\z)"
    "|://[^\\s:/@\"]*:([^\\s/\"]+)@"
    "|\\b[\\w.-]+:([^\\s@\"]+)@tcp\\("
    "|(?i:\\bbearer|authorization\\W{1,6}(?:basic|token))\\s+([\\w.~+/-]{8,}=*)"
    "|--[a-z-]*(?:password|token|api-key) +([^\\s\"'$<-][^\\s\"']*)"
    "|\\beyJ[\\w-]{8,}\\.[\\w-]{8,}\\.[\\w-]*"
    "|\\b(?:AKIA|ASIA)[0-9A-Z]{16}\\b"
    "|\\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|sk-|npm_|hvs\\.|AIza)[\\w-]{20,}"
    "|hooks\\.slack\\.com/services/([\\w/]+)"
    "|://([\\w-]{20,})@"
    "|(?i:<\\w*(?:password|secret|token|apikey)>)([^<\\s]+)</"
    "|(?:\\b(?:requirepass|masterauth)|(?i:identified by|with password))\\s+['\"]?([^\\s'\"$]+)"
    "|\\s(?:-u|--user) +['\"]?[\\w.@-]*[a-zA-Z][\\w.@-]*:([^\\s'\"$]+)"
    // In base64: a private key, and gzip, in which nothing can be seen. Helm may keep its records so.
    "|\\b(?:LS0tLS1CRUdJTiB(?:[SFP]|QUklW)|H4sI)[\\w+/]{16,}=*";

enum {
    SHAPE_GROUPS = 10
};

// Volatile, or the compiler drops the only pointer to it, and LeakSanitizer reports a leak.
static Arena *volatile shapes_arena;
static const Regex *compiled_shapes;

static void compile_shapes(void) {
    Error error;
    shapes_arena = arena_new();
    compiled_shapes = regex_compile(shapes_arena, text_of(shapes), &error);
}

static void find_shapes(Arena *arena, Text text, Texts *found) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    // No shape is shorter, and compiling costs a millisecond.
    if (text.length < sizeof("://:x@")) {
        return;
    }
    pthread_once(&once, compile_shapes);
    Text groups[SHAPE_GROUPS];
    for (size_t start = 0; regex_find(compiled_shapes, text, start, groups, SHAPE_GROUPS);) {
        Text credential = groups[0];
        for (size_t index = 1; index < SHAPE_GROUPS; index++) {
            credential = text_or(groups[index], credential);
        }
        VECTOR_PUSH(arena, found, credential);
        start = (size_t)(groups[0].data - text.data) + groups[0].length;
    }
}

static bool is_one_of(Text text, size_t offset, const char *bytes) {
    return offset < text.length && text.data[offset] && strchr(bytes, text.data[offset]);
}

static Text name_before(Text text, size_t separator) {
    size_t end = separator;
    while (separator - end < 4 && is_one_of(text, end - 1, " \"'\\")) {
        end--;
    }
    size_t start = end;
    while (start && end - start < LONGEST_NAME &&
           (isalnum((unsigned char)text.data[start - 1]) || is_one_of(text, start - 1, "_-"))) {
        start--;
    }
    return text_slice(text, start, end);
}

// "cannot get token: connection refused" is a sentence, not a setting.
static bool is_prose(Text value, Text rest) {
    for (size_t index = 0; index < value.length; index++) {
        bool is_letter =
            index ? islower((unsigned char)value.data[index]) : isalpha((unsigned char)value.data[0]);
        if (!is_letter && !(index + 1 == value.length && value.data[index] == ':')) {
            return false;
        }
    }
    return (text_starts_with(rest, TEXT(" ")) &&
            !text_starts_with(text_trim(text_slice(rest, 0, LONGEST_NAME)), TEXT("#"))) ||
           text_among(value, "required missing empty unset invalid expired unauthorized forbidden");
}

// The first line of a YAML block, which for a credential is mostly all of it.
static Text block_after(Text text, size_t end) {
    Text rest = text_from(text, end + is_one_of(text, end, "\r"));
    if (!text_starts_with(rest, TEXT("\n "))) {
        return TEXT("");
    }
    rest = text_from(rest, 1);
    return text_trim(text_slice(rest, 0, text_find(rest, TEXT("\n"))));
}

static Text value_after(Text text, size_t separator) {
    size_t start = separator + 1;
    while (is_one_of(text, start, " >") ||
           (is_one_of(text, start, "\\") && is_one_of(text, start + 1, "\""))) {
        start++;
    }
    bool is_quoted = is_one_of(text, start, "\"'");
    bool is_escaped = is_quoted && text.data[start - 1] == '\\';
    const char *closers = !is_quoted ? " \t\r\n\"&" : text.data[start] == '"' ? "\"\n" : "'\n";
    start += is_quoted;
    size_t end = start;
    while (end < text.length && !is_one_of(text, end, closers)) {
        end += is_quoted && !is_escaped && text.data[end] == '\\' ? 2 : 1;
    }
    Text value = text_slice(text, start, end - (is_escaped && end > start && is_one_of(text, end, "\"")));
    bool is_folded =
        text_ends_with(text_slice(text, 0, start), TEXT(" >")) && (!value.length || text_is(value, "-"));
    if (!is_quoted && (is_folded || text_among(value, "| |-"))) {
        return block_after(text, end);
    }
    bool is_no_value =
        text_among(text_without_suffix(value, TEXT(",")), "true false null nil none None <nil> <none>") ||
        text_starts_with(value, TEXT("$(")) || text_starts_with(value, TEXT("${")) ||
        (!is_quoted && is_one_of(value, 0, "{["));
    bool may_be_prose = !is_quoted && text.data[separator] == ':';
    return is_no_value || (may_be_prose && is_prose(value, text_from(text, end))) ? TEXT("") : value;
}

static void find_settings(Arena *arena, Text text, Texts *found) {
    for (size_t offset = 0; offset < text.length; offset++) {
        char byte = text.data[offset];
        if ((byte == '=' || byte == ':') && credential_is_named(name_before(text, offset))) {
            Text value = value_after(text, offset);
            if (value.length) {
                VECTOR_PUSH(arena, found, value);
                offset = (size_t)(value.data - text.data) + value.length - 1;
            }
        }
    }
}

static int compare_places(const void *left, const void *right) {
    const char *first = ((const Text *)left)->data;
    const char *second = ((const Text *)right)->data;
    return (first > second) - (first < second);
}

Texts credentials_find(Arena *arena, Text text) {
    Texts found = {0};
    find_settings(arena, text, &found);
    find_shapes(arena, text, &found);
    VECTOR_SORT(&found, compare_places);
    return found;
}

Text credentials_hide(Arena *arena, Text text) {
    Texts found = credentials_find(arena, text);
    if (!found.count) {
        return text;
    }
    Buffer output = {.arena = arena};
    size_t copied = 0;
    for (size_t index = 0; index < found.count; index++) {
        size_t start = (size_t)(found.items[index].data - text.data);
        size_t end = start + found.items[index].length;
        if (start >= copied) {
            buffer_add(&output, text_slice(text, copied, start));
            buffer_add_string(&output, REDACTED);
        }
        copied = end > copied ? end : copied;
    }
    buffer_add(&output, text_from(text, copied));
    return buffer_text(&output);
}
