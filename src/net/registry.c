#include "net/registry.h"

#include "base/buffer.h"
#include "base/codec.h"
#include "base/limits.h"
#include "net/registry_send.h"
#include "value/json.h"

#include <inttypes.h>

#define MANIFEST_BYTES (4 * MEBIBYTE)
#define MOST_TAG_PAGES 10000

Repository repository_open(Registries *registries, const ImageReference *reference) {
    return (Repository){.registries = registries, .host = reference->host, .name = reference->repository};
}

static RegistryRequest request_for(Arena *arena, const char *method, const char *folder, Text name) {
    return (RegistryRequest){.http = {.method = method,
                                      .url = text_format(arena, "%s/%.*s", folder, TEXT_ARG(name)),
                                      .body_limit = MANIFEST_BYTES}};
}

OciManifest *repository_manifest(Arena *arena, Repository *repository, Text selector, Error *error) {
    SCRATCH(scratch);
    bool is_digest = image_digest_is_valid(selector);
    if (!is_digest && !image_tag_is_valid(selector)) {
        repository->fault = REGISTRY_FAILED;
        error_set(error, "\"%.*s\" is neither a tag nor a digest", TEXT_ARG(selector));
        return NULL;
    }
    RegistryRequest request = request_for(scratch, NULL, "manifests", selector);
    VECTOR_PUSH(scratch, &request.http.headers,
                TEXT("Accept: " OCI_INDEX ", " OCI_MANIFEST ", " DOCKER_INDEX ", " DOCKER_MANIFEST));
    HttpResponse response;
    if (!registry_send(scratch, repository, &request, &response, error)) {
        return NULL;
    }
    return oci_manifest_parse(arena, text_copy(arena, response.body), is_digest ? selector : (Text){0},
                              error);
}

static const Descriptor *choose(const Descriptors *offered, Text platform, bool or_any) {
    const Descriptor *other = NULL;
    for (size_t index = 0; index < offered->count; index++) {
        const Descriptor *entry = &offered->items[index];
        if (platform_serves(entry->platform, platform)) {
            return entry;
        }
        // Attestations stand in an index as unknown/unknown.
        if (or_any && !other && !text_starts_with(entry->platform, TEXT("unknown"))) {
            other = entry;
        }
    }
    return other;
}

OciManifest *repository_image(Arena *arena, Repository *repository, Text selector, Text platform, bool or_any,
                              Error *error) {
    for (int depth = 0; depth < OCI_DEEPEST_INDEX; depth++) {
        OciManifest *manifest = repository_manifest(arena, repository, selector, error);
        if (!manifest || !manifest->is_index) {
            return manifest;
        }
        const Descriptor *entry = choose(&manifest->manifests, platform, or_any);
        if (!entry) {
            break;
        }
        selector = entry->digest;
    }
    error_set(error, "%.*s/%.*s has no image for %.*s", TEXT_ARG(repository->host),
              TEXT_ARG(repository->name), TEXT_ARG(platform));
    return NULL;
}

bool repository_platform(Arena *arena, Repository *repository, const OciManifest *manifest, Text *platform,
                         Error *error) {
    SCRATCH(scratch);
    Text config = {0};
    if (text_among(manifest->config.media_type, OCI_CONFIG " " DOCKER_CONFIG) &&
        !repository_blob(scratch, repository, &manifest->config, &config, error)) {
        return false;
    }
    *platform = platform_of(arena, json_parse(scratch, config, error));
    return true;
}

// From Link: <URL>; rel="next"
static Text next_page(const HttpResponse *response) {
    Text link = http_header(response, "Link");
    if (!text_starts_with(link, TEXT("<")) || !text_contains(link, TEXT("next"))) {
        return (Text){0};
    }
    return text_slice(link, 1, text_find(link, TEXT(">")));
}

bool repository_tags(Arena *arena, Repository *repository, Texts *tags, Error *error) {
    SCRATCH(scratch);
    RegistryRequest request = {.http = {.url = TEXT("tags/list"), .compress = true}};
    for (int page = 0; request.http.url.length; page++) {
        HttpResponse response;
        if (page == MOST_TAG_PAGES || arena_size(scratch) > LIMIT_FILE_BYTES) {
            return error_set(error, "the list of tags does not end");
        }
        if (!registry_send(scratch, repository, &request, &response, error)) {
            return false;
        }
        const Value *answer = json_parse(scratch, response.body, error);
        if (!answer) {
            return error_set(error, "the list of tags is not JSON");
        }
        Texts found = value_texts(scratch, value_at(answer, "tags"));
        for (size_t index = 0; index < found.count; index++) {
            VECTOR_PUSH(arena, tags, text_copy(arena, found.items[index]));
        }
        request.http.url = next_page(&response);
    }
    return true;
}

typedef struct Download {
    const Descriptor *blob;
    BlobWriter *write;
    void *context;
    Digester *digester;
    uint64_t written;
    uint64_t repeated; // how much of this answer was written before, if the server ignores our Range
    bool stopped;
    Error reason;
} Download;

static bool take_chunk(int status, Text chunk, void *context) {
    Download *download = context;
    if (status != 206) {
        size_t skipped = download->repeated < chunk.length ? (size_t)download->repeated : chunk.length;
        download->repeated -= skipped;
        chunk = text_from(chunk, skipped);
    }
    if (chunk.length > download->blob->size - download->written) {
        download->stopped = true;
        return error_set(&download->reason, "the blob %.*s is larger than its manifest says",
                         TEXT_ARG(download->blob->digest));
    }
    digester_add(download->digester, chunk);
    download->written += chunk.length;
    download->stopped = !download->write(chunk, download->context, &download->reason);
    return !download->stopped;
}

bool repository_stream_blob(Repository *repository, const Descriptor *blob, BlobWriter *write, void *context,
                            Error *error) {
    SCRATCH(scratch);
    Download download = {blob, write, context, digester_new(scratch, blob->digest)};
    unsigned failures = 0;
    while (download.written < blob->size) {
        RegistryRequest request = request_for(scratch, NULL, "blobs", blob->digest);
        request.http.stream = (HttpStream){.write = take_chunk, .context = &download};
        request.once = true;
        uint64_t before = download.written;
        download.repeated = before;
        if (before) {
            VECTOR_PUSH(scratch, &request.http.headers,
                        text_format(scratch, "Range: bytes=%" PRIu64 "-", before));
        }
        HttpResponse response;
        if (registry_send(scratch, repository, &request, &response, error)) {
            break;
        }
        if (download.stopped) {
            *error = download.reason;
            return false;
        }
        failures = download.written > before ? 0 : failures;
        if (!registry_try_again(repository, &response, &failures)) {
            return false;
        }
    }
    repository->fault = REGISTRY_FAILED;
    return (download.written == blob->size &&
            text_equal(digester_finish(scratch, download.digester), blob->digest)) ||
           error_set(error, "what %.*s sent for the blob %.*s does not have that digest",
                     TEXT_ARG(repository->host), TEXT_ARG(blob->digest));
}

static bool keep_chunk(Text chunk, void *context, Error *error) {
    (void)error;
    buffer_add(context, chunk);
    return true;
}

bool repository_blob(Arena *arena, Repository *repository, const Descriptor *blob, Text *bytes,
                     Error *error) {
    if (blob->size > LIMIT_FILE_BYTES) {
        repository->fault = REGISTRY_FAILED;
        return error_set(error, "the blob %.*s is over the limit of %zu MiB", TEXT_ARG(blob->digest),
                         LIMIT_FILE_BYTES / MEBIBYTE);
    }
    Buffer content = {.arena = arena};
    if (!repository_stream_blob(repository, blob, keep_chunk, &content, error)) {
        return false;
    }
    *bytes = buffer_text(&content);
    return true;
}

bool repository_has_blob(Repository *repository, Text digest, Error *error) {
    SCRATCH(scratch);
    RegistryRequest request = request_for(scratch, "HEAD", "blobs", digest);
    request.pushes = true;
    HttpResponse response;
    return registry_send(scratch, repository, &request, &response, error);
}

static bool upload(Arena *arena, Repository *repository, const Descriptor *blob, Text twin,
                   const HttpStream *stream, HttpResponse *response, Error *error) {
    Text digest = http_escape(arena, blob->digest);
    Text query = twin.length
                     ? text_format(arena, "?mount=%s&from=%s", digest.data, http_escape(arena, twin).data)
                     : (Text){0};
    RegistryRequest request = request_for(arena, "POST", "blobs/uploads", query);
    request.pushes = true;
    request.once = true;
    request.twin = twin;
    if (!registry_send(arena, repository, &request, response, error)) {
        return false;
    }
    if (twin.length && response->status == 201) {
        return true;
    }
    Text location = http_header(response, "Location");
    if (!location.length) {
        return error_set(error, "%.*s did not say where to upload", TEXT_ARG(repository->host));
    }
    char joint = text_contains(location, TEXT("?")) ? '&' : '?';
    request.http.method = "PUT";
    request.http.url = text_format(arena, "%.*s%cdigest=%s", TEXT_ARG(location), joint, digest.data);
    request.http.stream = *stream;
    VECTOR_PUSH(arena, &request.http.headers, TEXT("Content-Type: application/octet-stream"));
    return registry_send(arena, repository, &request, response, error);
}

bool repository_push_blob(Repository *repository, const Descriptor *blob, Text twin, BlobReader *read,
                          void *context, Error *error) {
    SCRATCH(scratch);
    HttpStream stream = {.read = read, .size = blob->size, .context = context};
    HttpResponse response;
    unsigned failures = 0;
    while (!upload(scratch, repository, blob, twin, &stream, &response, error)) {
        if (!twin.length && !registry_try_again(repository, &response, &failures)) {
            return false;
        }
        // Some registries refuse a mount that they could have turned into an upload.
        twin = (Text){0};
    }
    return true;
}

bool repository_push_manifest(Repository *repository, Text selector, const OciManifest *manifest,
                              Error *error) {
    SCRATCH(scratch);
    RegistryRequest request = request_for(scratch, "PUT", "manifests", selector);
    request.pushes = true;
    request.http.body = manifest->bytes;
    VECTOR_PUSH(scratch, &request.http.headers,
                text_format(scratch, "Content-Type: %.*s", TEXT_ARG(manifest->self.media_type)));
    HttpResponse response;
    return registry_send(scratch, repository, &request, &response, error);
}
