// What a chart's source learns by rendering it again with other values, for the rules to judge.
// No value is kept here, only where it stands.
#pragma once

#include "kube/release.h"

typedef enum DriftKind {
    DRIFT_IGNORED,        // the user's setting changed the old chart's output, and not the new one's
    DRIFT_DROPPED,        // the last revision's settings are not carried over
    DRIFT_HIDDEN_DEFAULT, // --reuse-values keeps the old chart's defaults
    DRIFT_LOST,           // a new default takes objects or mounts away
    DRIFT_PINNED,         // an image tag stays while the application's version moves
} DriftKind;

typedef struct ValuesDrift {
    DriftKind kind;
    Texts settings;    // at least one
    Location location; // of the first
    Texts details;     // the probable new name; what is lost; or the old and the new appVersion
    bool deliberate;   // the user seems to have meant it
    bool fatal;        // it is why the chart does not render
} ValuesDrift;

// A key of a Secret that comes out differently in every render, even with `lookup` answered.
typedef struct GeneratedKey {
    Text key;
    bool certificate; // or its private key
} GeneratedKey;

typedef VECTOR(GeneratedKey) GeneratedKeys;

struct ReleaseProbes {
    const struct Chart *chart; // with its subcharts, for the source of the next release to render again
    VECTOR(ValuesDrift) drifts;
    Table generated; // GeneratedKeys, by the identity of the Secret
};
