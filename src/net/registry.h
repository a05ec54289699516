// OCI registries (the distribution API). Calls block, log in when asked to, and retry what may pass.
// One Registries serves any number of threads; a Repository belongs to one.
//
//     Registries *registries = registries_new(arena, &options, error);
//     Repository repository = repository_open(registries, &reference);
//     OciManifest *manifest = repository_manifest(arena, &repository, image_selector(&reference), error);
//     repository_blob(arena, &repository, &manifest->layers.items[0], &bytes, error);
#pragma once

#include "kube/oci.h"
#include "net/http.h"
#include "net/logins.h"

// The zero value uses the logins and authorities of Docker, Podman and Helm, with plain HTTP on localhost.
typedef struct RegistryOptions {
    Login login;          // from flags; used if it has a host, and for that host alone
    Text registry_config; // Helm's file of logins, in place of its usual one
    bool for_charts;      // Helm's logins come before Docker's

    Text authority_file; // trusted as well as the system's
    Text certificate_file;
    Text key_file;
    bool insecure;   // certificates are not verified
    bool plain_http; // any host that does not speak TLS is reached without it

    Milliseconds contact_timeout; // for the first answer of each host; 0 is 20 seconds
    bool impatient;               // for checks: short timeouts, and no waiting to try again
} RegistryOptions;

typedef struct Registries Registries;

// Reads the files that the options name, and contacts nothing. Closed when the arena is freed.
Registries *registries_new(Arena *arena, const RegistryOptions *options, Error *error);

// Whether the host answers as a registry. It is asked once, and every other call does this first.
bool registries_contact(Registries *registries, Text host, Error *error);

// Whether it did at first, even if it has stopped since.
bool registries_answered(Registries *registries, Text host);

typedef enum RegistryFault {
    REGISTRY_FAILED,  // anything else, such as a 429, a 500 or a wrong digest
    REGISTRY_MISSING, // a definite "not found"
    REGISTRY_DENIED,
    REGISTRY_UNREACHABLE,
} RegistryFault;

typedef struct Repository {
    Registries *registries;
    Text host;
    Text name;
    Logins logins;  // the caller's, such as pull secrets: those for this repository go before the user's own
    size_t refused; // logins that the registry has turned down, and that are not tried again
    bool anonymous; // the last answer came with no login
    RegistryFault fault; // why the last call failed
} Repository;

// Borrows the reference's text.
Repository repository_open(Registries *registries, const ImageReference *reference);

// A manifest or an index, by tag or by digest; the latter is checked.
OciManifest *repository_manifest(Arena *arena, Repository *repository, Text selector, Error *error);

// The same, and where that is an index, the manifest in it for the platform ("linux/amd64").
// With `or_any`, one for another platform will do: for images that only hold files.
OciManifest *repository_image(Arena *arena, Repository *repository, Text selector, Text platform, bool or_any,
                              Error *error);

// What an image is built for, from its configuration. Empty for an artifact that is no image.
bool repository_platform(Arena *arena, Repository *repository, const OciManifest *manifest, Text *platform,
                         Error *error);

// All pages.
bool repository_tags(Arena *arena, Repository *repository, Texts *tags, Error *error);

// Checked by size and digest. At most LIMIT_FILE_BYTES.
bool repository_blob(Arena *arena, Repository *repository, const Descriptor *blob, Text *bytes, Error *error);

// Takes the next bytes of a blob. False, with the error set, stops the download.
typedef bool BlobWriter(Text chunk, void *context, Error *error);

// A blob of any size. Each byte is given once, in order, though the connection may break and be resumed.
// The digest is known only at the end: trust nothing that was written until this returns true.
bool repository_stream_blob(Repository *repository, const Descriptor *blob, BlobWriter *write, void *context,
                            Error *error);

// Fills `bytes` with the part of a blob that starts at `offset`. False fails the upload.
typedef bool BlobReader(uint64_t offset, char *bytes, size_t count, void *context);

// False where it is not there (the fault is REGISTRY_MISSING) or could not be asked for.
bool repository_has_blob(Repository *repository, Text digest, Error *error);

// `twin` may name another repository on this host that has the blob, to spare the upload.
bool repository_push_blob(Repository *repository, const Descriptor *blob, Text twin, BlobReader *read,
                          void *context, Error *error);

// All that it refers to must be there.
bool repository_push_manifest(Repository *repository, Text selector, const OciManifest *manifest,
                              Error *error);
