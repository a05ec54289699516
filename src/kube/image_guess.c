#include "kube/image_guess.h"

#include "base/buffer.h"
#include "kube/image_reference.h"

#include <ctype.h>

#define LONGEST_REFERENCE 1024
#define LOWEST_LIKELY_PORT 80
#define SHORTEST_COMMIT 7

bool image_is_named_by(Text name) {
    static const char *const others[] = {"pull",    "secret", "tag",    "version", "registry", "repo",
                                         "service", "server", "host",   "addr",    "endpoint", "path",
                                         "size",    "prefix", "digest", "pattern", "user",     "password"};
    const char *word = NULL;
    for (size_t index = 0; index + 5 <= name.length; index++) {
        word = text_equal_fold(text_slice(name, index, index + 5), TEXT("image")) ? name.data + index : word;
    }
    if (!word) {
        return false;
    }
    SCRATCH(scratch);
    Text lower = text_lower(scratch, name);
    Text after = text_from(lower, (size_t)(word - name.data));
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        if (text_contains(after, text_of(others[index]))) {
            return text_starts_with(lower, TEXT("related_image"));
        }
    }
    return true;
}

// What sets an image apart from a taint, a resource with its amount, or a path with a port.
static bool is_like_a_version(Text tag) {
    size_t digits = 0;
    size_t hexadecimal = 0;
    for (size_t index = 0; index < tag.length; index++) {
        digits += isdigit((unsigned char)tag.data[index]) != 0;
        hexadecimal += isxdigit((unsigned char)tag.data[index]) != 0;
    }
    return text_among(tag, "latest stable") ||
           (digits && (text_contains(tag, TEXT(".")) || text_contains(tag, TEXT("-")) || tag.data[0] == 'v' ||
                       hexadecimal >= SHORTEST_COMMIT));
}

static bool is_like_a_registry(Text host) {
    return image_host_is_public(host) || text_starts_with(host, TEXT("registry.")) ||
           text_contains(host, TEXT(":"));
}

bool image_is_likely(Text word, bool named) {
    if (word.length > LONGEST_REFERENCE || !text_contains(word, TEXT(":"))) {
        return false;
    }
    SCRATCH(scratch);
    ImageReference reference;
    if (image_written_name(word).length == word.length || !image_parse(scratch, word, &reference)) {
        return false;
    }
    if (reference.digest.length) {
        return true;
    }
    if (!text_contains(word, TEXT("/"))) {
        int64_t number = 0;
        bool is_address = text_to_integer(reference.tag, &number) && number >= LOWEST_LIKELY_PORT;
        return named && !is_address && !text_starts_with(word, TEXT("sha256:"));
    }
    if (named || !image_starts_with_host(word)) {
        return named;
    }
    bool has_domain = isalpha((unsigned char)reference.host.data[reference.host.length - 1]) &&
                      text_contains(reference.host, TEXT(".")) &&
                      !text_ends_with(reference.host, TEXT("kubernetes.io"));
    return is_like_a_registry(reference.host) || (has_domain && is_like_a_version(reference.tag));
}

// Variables and patterns stay in one piece with the text around them, which is then no valid reference.
static bool ends_a_word(char byte) {
    return isspace((unsigned char)byte) || (byte && strchr("=,;\"'[]", byte));
}

Texts images_within(Arena *arena, Text text, bool named) {
    Texts found = {0};
    Text previous = {0};
    size_t start = 0;
    bool in_comment = false;
    for (size_t end = 0; end <= text.length; end++) {
        if (end < text.length && !ends_a_word(text.data[end])) {
            continue;
        }
        Text word = text_slice(text, start, end);
        start = end + 1;
        in_comment = in_comment || text_starts_with(word, TEXT("#"));
        if (word.length > 1 && !in_comment) {
            if (image_is_likely(word, true) && image_is_likely(word, named || image_is_named_by(previous))) {
                VECTOR_PUSH(arena, &found, word);
            }
            previous = word;
        }
        in_comment = in_comment && end < text.length && text.data[end] != '\n';
    }
    return found;
}

// An unquoted version such as 1.2 is a number.
static Text tag_of(Arena *arena, const Value *map) {
    static const char *const keys[] = {"digest", "tag", "imageTag", "version"};
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        const Value *tag = value_at(map, keys[index]);
        if (value_is(tag, VALUE_INTEGER) || value_is(tag, VALUE_FLOAT)) {
            return text_copy(arena, text_of(tag->spelling));
        }
        if (value_text(tag).length) {
            return value_text(tag);
        }
    }
    return (Text){0};
}

Text image_from_fields(Arena *arena, const Value *map, bool named, Value **first) {
    static const char *const keys[] = {"registry", "repository", "image", "baseImage", "name"};
    Text tag = tag_of(arena, map);
    if (!tag.length) {
        return (Text){0};
    }
    Buffer joined = {.arena = arena};
    bool has_image = value_at(map, "image") || value_at(map, "baseImage");
    // `name` belongs to the image only in a map that is about nothing else.
    size_t key_count = COUNT_OF(keys) - (named && !has_image ? 0 : 1);
    for (size_t index = 0; index < key_count; index++) {
        Value *piece = value_at(map, keys[index]);
        if (value_text(piece).length) {
            *first = joined.length ? *first : piece;
            buffer_format(&joined, "%s%.*s", joined.length ? "/" : "", TEXT_ARG(value_text(piece)));
        }
    }
    // A bare word with a version is as likely a machine's image.
    if (!text_contains(buffer_text(&joined), TEXT("/")) && !value_at(map, "repository")) {
        return (Text){0};
    }
    buffer_format(&joined, "%c%.*s", image_digest_is_valid(tag) ? '@' : ':', TEXT_ARG(tag));
    return image_is_likely(buffer_text(&joined), named || has_image) ? buffer_text(&joined) : (Text){0};
}
