// How a chart is found, given its values and rendered, with the meaning that each flag has in Helm.
// The zero value is Helm's default.
#pragma once

#include "source/source.h"

// In the order in which Helm applies them, whatever their order on the command line.
typedef enum SettingForm {
    SETTING_JSON,
    SETTING_TYPED, // --set
    SETTING_STRING,
    SETTING_FILE,
    SETTING_LITERAL,
    SETTING_FORM_COUNT,
} SettingForm;

// What an upgrade keeps of the revision before it.
typedef enum CarryOver {
    CARRY_UNLESS_GIVEN, // the user's old values, if no new ones are given
    CARRY_NOTHING,      // --reset-values
    CARRY_USER_VALUES,  // --reset-then-reuse-values
    CARRY_EVERYTHING,   // --reuse-values: the old chart's defaults too
} CarryOver;

typedef struct RepositoryAccess {
    Text username;
    Text password;
    Text authority_file;
    Text certificate_file;
    Text key_file;
    bool insecure;
    bool plain_http;
    bool pass_credentials; // also to other hosts than the repository's
} RepositoryAccess;

struct ChartOptions {
    bool any_given; // some flag below was typed

    struct Chart *loaded; // for sources that contain charts: stands for what the path names

    Text version; // a constraint
    Text digest;  // SHA-256 that the archive is expected to have, so that a cached one will do
    bool devel;
    Text repository; // --repo
    RepositoryAccess access;
    Text repository_config;
    Text repository_cache;
    Text registry_config;
    Text content_cache;
    bool dependency_update;
    Cargo *cargo; // the request's, which loading a chart puts here

    Texts value_files;
    Texts settings[SETTING_FORM_COUNT];
    // For sources that contain charts: merged over the files and under the settings. May be NULL.
    const Value *values;
    CarryOver carry_over;
    bool skip_schema_validation;

    Texts api_versions;
    bool is_upgrade;
    bool subchart_notes;
    Text post_renderer;
    Texts post_renderer_arguments;

    // The release holds its hooks all the same, as Helm's record does: whoever runs it leaves them out.
    bool no_hooks;
    bool skip_crds; // the release holds no ROLE_DEFINITION objects

    // The text is all that is wanted, so the chart sees what `helm template` would show it.
    bool print_only;
    // These change only that text.
    bool include_crds;
    bool skip_tests;
    Texts show_only;
};
