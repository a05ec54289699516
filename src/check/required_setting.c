#include "check/rule.h"

const Rule required_setting_rule = {
    .id = "required-setting",
    .summary = "the release needs a value that has none",
    .explanation = "A template calls `required` on an empty value, or `values.schema.json` demands a value "
                   "that is not given. All missing settings are listed in one run, where Helm stops at the "
                   "first.",
    .example = "# templates/daemonset.yaml; values.yaml has no cephfs.mounter\n"
               "value: {{ required \"choose a mounter\" .Values.cephfs.mounter }}\n",
    .remedy = "Give the value in a values file (`-f`) or with `--set`.",
};
