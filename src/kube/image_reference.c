#include "kube/image_reference.h"

#define LONGEST_NAME 255
#define LONGEST_TAG 128
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEXADECIMAL DIGITS "abcdef"

static size_t span(Text text, const char *allowed) {
    size_t length = 0;
    while (length < text.length && text.data[length] && strchr(allowed, text.data[length])) {
        length++;
    }
    return length;
}

static bool consists_of(Text text, const char *allowed) {
    return text.length && span(text, allowed) == text.length;
}

static bool host_name_is_valid(Text name) {
    if (text_starts_with(name, TEXT("[")) && text_ends_with(name, TEXT("]"))) {
        return consists_of(text_slice(name, 1, name.length - 1), HEXADECIMAL "ABCDEF:");
    }
    for (bool more = true; more;) {
        Text label;
        more = text_cut(name, TEXT("."), &label, &name);
        if (!consists_of(label, LOWER_CASE UPPER_CASE DIGITS "-") || text_starts_with(label, TEXT("-")) ||
            text_ends_with(label, TEXT("-"))) {
            return false;
        }
    }
    return true;
}

bool image_host_is_valid(Text host) {
    size_t colon = text_ends_with(host, TEXT("]")) ? TEXT_NOT_FOUND : text_find_last(host, TEXT(":"));
    return host_name_is_valid(text_slice(host, 0, colon)) &&
           (colon == TEXT_NOT_FOUND || consists_of(text_from(host, colon + 1), DIGITS));
}

// Words, with one separator between each two.
static bool repository_is_valid(Text rest) {
    for (;;) {
        size_t word = span(rest, LOWER_CASE DIGITS);
        rest = text_from(rest, word);
        if (!word || !rest.length) {
            return word > 0;
        }
        Text separator = text_slice(rest, 0, span(rest, "/._-"));
        if (!consists_of(separator, "-") && !text_among(separator, "/ . _ __")) {
            return false;
        }
        rest = text_from(rest, separator.length);
    }
}

bool image_tag_is_valid(Text tag) {
    return consists_of(tag, LOWER_CASE UPPER_CASE DIGITS "_.-") && !span(tag, ".-") &&
           tag.length <= LONGEST_TAG;
}

bool image_digest_is_valid(Text digest) {
    Text algorithm;
    Text hash;
    return text_cut(digest, TEXT(":"), &algorithm, &hash) && consists_of(hash, HEXADECIMAL) &&
           ((text_is(algorithm, "sha256") && hash.length == 64) ||
            (text_is(algorithm, "sha512") && hash.length == 128));
}

Text image_written_name(Text written) {
    Text name = text_slice(written, 0, text_find(written, TEXT("@")));
    size_t colon = text_find_last(name, TEXT(":"));
    bool is_port = colon != TEXT_NOT_FOUND && text_contains(text_from(name, colon), TEXT("/"));
    return is_port ? name : text_slice(name, 0, colon);
}

bool image_starts_with_host(Text written) {
    Text first;
    Text rest;
    return text_cut(written, TEXT("/"), &first, &rest) &&
           (text_is(first, "localhost") || span(first, LOWER_CASE DIGITS "_-") < first.length);
}

Text image_normal_host(Arena *arena, Text host) {
    // Without its capitals, a bare name would read as a folder on Docker Hub.
    if (span(host, LOWER_CASE UPPER_CASE DIGITS "_-") < host.length ||
        text_equal_fold(host, TEXT("localhost"))) {
        host = text_lower(arena, host);
    }
    return text_among(host, "index.docker.io registry-1.docker.io") ? TEXT(DOCKER_HUB) : host;
}

bool image_parse(Arena *arena, Text text, ImageReference *reference) {
    ImageReference parsed = {.host = TEXT(DOCKER_HUB)};
    Text tagged;
    if (text_cut(text, TEXT("@"), &tagged, &parsed.digest) && !image_digest_is_valid(parsed.digest)) {
        return false;
    }
    Text name = image_written_name(tagged);
    parsed.tag = text_from(tagged, name.length + 1);
    if (name.length < tagged.length && !image_tag_is_valid(parsed.tag)) {
        return false;
    }
    parsed.repository = name;
    if (image_starts_with_host(name)) {
        text_cut(name, TEXT("/"), &parsed.host, &parsed.repository);
    }
    bool is_identifier = text.length == 64 && consists_of(text, HEXADECIMAL);
    if (is_identifier || !image_host_is_valid(parsed.host) || !repository_is_valid(parsed.repository)) {
        return false;
    }
    parsed.host = image_normal_host(arena, parsed.host);
    if (text_is(parsed.host, DOCKER_HUB) && !text_contains(parsed.repository, TEXT("/"))) {
        parsed.repository = text_format(arena, "library/%.*s", TEXT_ARG(parsed.repository));
    }
    if (parsed.repository.length > LONGEST_NAME) {
        return false;
    }
    if (!parsed.tag.length && !parsed.digest.length) {
        parsed.tag = TEXT("latest");
    }
    *reference = parsed;
    return true;
}

Text image_format(Arena *arena, const ImageReference *reference) {
    return text_format(arena, "%.*s/%.*s%s%.*s%s%.*s", TEXT_ARG(reference->host),
                       TEXT_ARG(reference->repository), reference->tag.length ? ":" : "",
                       TEXT_ARG(reference->tag), reference->digest.length ? "@" : "",
                       TEXT_ARG(reference->digest));
}

Text image_name(Arena *arena, const ImageReference *reference) {
    return text_format(arena, "%.*s/%.*s", TEXT_ARG(reference->host), TEXT_ARG(reference->repository));
}

Text image_selector(const ImageReference *reference) {
    return text_or(reference->digest, reference->tag);
}

bool image_host_is_public(Text host) {
    return text_ends_with(host, TEXT(".gcr.io")) ||
           text_among(host,
                      "docker.io quay.io ghcr.io gcr.io registry.k8s.io public.ecr.aws mcr.microsoft.com "
                      "nvcr.io cgr.dev registry.gitlab.com docker.elastic.co registry.redhat.io "
                      "registry.access.redhat.com registry.suse.com");
}
