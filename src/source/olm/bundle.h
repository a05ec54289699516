// One version of an operator as its author ships it: a ClusterServiceVersion and the manifests beside it.
#pragma once

#include "source/source.h"

typedef struct OperatorBundle {
    Release *contents;  // every manifest as written, the ClusterServiceVersion too
    const Object *csv;  // NULL after a `syntax` finding
    const Value *marks; // the map in metadata/annotations.yaml; may be NULL
} OperatorBundle;

// Whether the folder is laid out as a bundle: with manifests/, or with its files side by side.
bool bundle_is_folder(Text folder);

// Whether a name that is no file can only mean an image: docker://REFERENCE, or HOST/NAME with a tag or
// digest.
bool bundle_is_image(Text name);

// `shown` stands for the folder in findings.
bool bundle_read_folder(Arena *arena, Text folder, Text shown, OperatorBundle *bundle, Findings *findings,
                        Error *error);
bool bundle_read_image(Arena *arena, const SourceRequest *request, Text image, OperatorBundle *bundle,
                       Findings *findings, Error *error);

// For manifests that come from a catalog or the cluster: add them to `contents`, then call bundle_finish.
OperatorBundle bundle_new(Arena *arena, Text shown);
void bundle_add_text(OperatorBundle *bundle, Text name, Text text, Findings *findings);
void bundle_finish(OperatorBundle *bundle, Findings *findings);

// One of the marks by the end of its key, such as "package.v1".
Text bundle_mark(const OperatorBundle *bundle, const char *key);
