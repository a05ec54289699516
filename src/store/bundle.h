// Support bundles: a saved Snapshot in the layout of troubleshoot.sh. docs/troubleshooting.md has the format.
#pragma once

#include "kube/redact.h"
#include "kube/snapshot.h"

typedef struct Bundle {
    Snapshot *snapshot;
    Text namespace;          // what was captured; empty for the cluster, or where the file does not say
    Value *releases;         // a list of summaries, as in explain/release.h
    Value *failures;         // a list of what could not be read: {kind, namespace, name, status, message}
    Values vendor_documents; // the releases' own SupportBundle and Redactor documents; they are not written
    // A bundle of another tool, or a dump: what it does not hold may only have been left out.
    bool is_foreign;
} Bundle;

// As a tar.gz, with `findings` as its diagnosis. Nothing goes in before it is redacted.
bool bundle_write(Arena *arena, const Bundle *bundle, const Findings *findings, const Redactor *redactor,
                  Text *bytes, Error *error);

// Ours or troubleshoot.sh's, packed or as a folder; or the output of `kubectl get -o json` or `-o yaml`, in a
// file or for "-" on standard input. The snapshot's time is that of the capture.
bool bundle_read(Arena *arena, Text path, Bundle *bundle, Error *error);

// The same, from a file's content.
bool bundle_parse(Arena *arena, const SourceFile *file, Bundle *bundle, Error *error);
