// KOTS releases as a source: a folder, one file or an archive. docs/kots.md has the rules.
#pragma once

#include "source/source.h"

struct KotsOptions {
    bool any_given;       // some flag below was typed
    Texts settings_files; // ConfigValues and License documents
    // What KOTS is told of the site, by flag name: airgap, local-registry and the proxies. Each is
    // remembered.
    const Value *site;
    // Asks the user for a setting; NULL where there is no terminal. The empty Text is no answer.
    Text (*ask)(Arena *arena, Text question, bool secret);
};

extern const SourceKind kots_source;
