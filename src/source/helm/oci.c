#include "source/helm/oci.h"

bool oci_is_reference(Text text) {
    return text_starts_with(text, TEXT("oci://"));
}

bool oci_pull(Pull *pull, Error *error) {
    return oci_pull_listed(pull, pull->wanted.repository, error);
}

bool oci_pull_listed(Pull *pull, Text url, Error *error) {
    (void)pull;
    return error_set(error, "%.*s: refit cannot pull charts from OCI registries", TEXT_ARG(url));
}
