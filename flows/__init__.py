"""Prefect flows: thin wrappers round the services that the commands call too."""

import os

# Prefect reads these variables, and may send analytics, when it is imported. Only this module runs before that.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)
