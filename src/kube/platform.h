// What the head of a platform says of the whole, under `platform` in its config:
//   components   by name: release, namespace, chart, enabled, and the fields of a pin in the lock file
//   versions     rules, each with one of same, skew and steps as a list of names; minors, through and of
#pragma once

#include "base/semver.h"
#include "kube/release.h"

// What a member remembers: the release_key of its platform, and its version, unless it is a chart.
#define PLATFORM_OWNER "platform"
#define PLATFORM_VERSION "version"

// These give NULL for any other release, and for NULL.
const Value *platform_components(const Release *head);
const Value *platform_component(const Release *head, Text name);
const Value *platform_rules(const Release *head);

// A component's own release among others, which may be NULL. It may have been another kind of source.
Release *platform_release(const Releases *releases, const Value *component);

// `field` is version or appVersion. What has no appVersion has its version.
Text platform_version(const Release *member, const char *field);

// The release_key of the platform that a release, which may be NULL, belongs to; or the empty Text.
Text platform_owner(const Release *member);

// same, skew or steps; NULL for none of them.
const char *platform_rule_kind(const Value *rule);

bool platform_names_cluster(Text name);

// A version that may not be skipped, of which only the first numbers may be given: 2, 1.18, 1.18.x or 1.19.2.
typedef struct PlatformStep {
    Semver first;
    size_t numbers;
} PlatformStep;

bool platform_step_parse(Text text, PlatformStep *step);

// Negative for a version before the step, zero for one that is on it, and positive for one after it.
int platform_step_compare(const Semver *version, const PlatformStep *step);
