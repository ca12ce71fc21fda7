"""The settings of `controlplane serve`. What a user may choose comes from the environment, which its flags fill."""

from functools import cache

from django.utils.functional import lazy

from controlplane.config import database_url, logs, variables
from controlplane.config.keys import Keys
from controlplane.config.options import Config
from controlplane.version import KUBERNETES_RELEASE

CONTROLPLANE_STANDALONE = True
_config = Config.of(variables.settings())
PROFILE = _config.profile
DATA_DIR = _config.data_dir
KEYS_DIR = _config.keys_dir
AUDIT_LOG = _config.audit_log
FEATURE_GATES = _config.feature_gates
CONTROLLERS = list(_config.controllers)
SERVICE_CLUSTER_IP_RANGE = _config.service_cluster_ip_range
SERVICE_NODE_PORT_RANGE = _config.service_node_port_range
WATCH_RETENTION_SECONDS = _config.watch_retention_seconds
HISTORY_SECONDS = _config.history_seconds
HISTORY_BYTES = _config.history_bytes
SIMULATED_NODES = _config.simulated_nodes
SIMULATE_WORKLOADS = _config.simulate_workloads
EVENT_TTL_SECONDS = _config.event_ttl_seconds
SHUTDOWN_GRACE_SECONDS = _config.shutdown_grace_seconds
ADMISSION_PLUGINS = list(_config.admission_plugins)
ENABLED_ADMISSION_PLUGINS = list(_config.enabled_admission_plugins)
DISABLED_ADMISSION_PLUGINS = list(_config.disabled_admission_plugins)
ADMISSION_CONFIGURATION = _config.admission_configuration
AUTHENTICATION_CONFIGURATION = _config.authentication_configuration
AUTHENTICATORS = list(_config.authenticators)
REQUESTHEADER_ALLOWED_ADDRESSES = list(_config.requestheader_allowed_addresses)
REQUESTHEADER_USERNAME_HEADERS = list(_config.requestheader_username_headers)
REQUESTHEADER_UID_HEADERS = list(_config.requestheader_uid_headers)
REQUESTHEADER_GROUP_HEADERS = list(_config.requestheader_group_headers)
REQUESTHEADER_EXTRA_HEADERS_PREFIX = list(_config.requestheader_extra_headers_prefix)
EXTENSIONS = list(_config.extensions)
WEBHOOK_SERVICES = _config.webhook_services
EXTERNAL_URL = _config.external_url
TRUSTED_PROXIES = list(_config.trusted_proxies)
SERVICE_ACCOUNT_ISSUERS = list(_config.service_account_issuers)
SERVICE_ACCOUNT_SIGNING_KEY_FILE = _config.service_account_signing_key_file
SERVICE_ACCOUNT_KEY_FILES = list(_config.service_account_key_files)
OIDC_CLIENT_ID = _config.oidc_client_id
OIDC_CLIENT_SECRET = _config.oidc_client_secret
OIDC_ISSUER_URL = _config.oidc_issuer_url
OIDC_SCOPES = _config.oidc_scopes
SSO_SESSION_SECONDS = _config.sso_session_seconds

DEBUG = False
# Lazy, so that reading the settings writes nothing, and a module that imports them may still change KEYS_DIR.
SECRET_KEY = lazy(cache(lambda: Keys(Config.from_settings().keys_dir).secret_key), str)()
ALLOWED_HOSTS = ["*"]  # The certificate decides under which names the server is trusted.

INSTALLED_APPS = [
    "django.contrib.contenttypes",
    "django.contrib.auth",
    "resources",
    "controlplane",
    "controlplane.docs",
    "rest_framework",
]
MIDDLEWARE = ["controlplane.api.middleware.RequestContextMiddleware", "admission.middleware.AdmissionMiddleware"]
ROOT_URLCONF = "controlplane.urls"
REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None}
SPECTACULAR_SETTINGS = {
    "TITLE": "controlplane",
    "VERSION": KUBERNETES_RELEASE,
    "DEFAULT_GENERATOR_CLASS": "controlplane.docs.schema.Generator",
    "POSTPROCESSING_HOOKS": [],
}

# Our pages have an engine of their own. This one is for the apps that a module which imports these settings adds.
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
CSRF_COOKIE_NAME = "__Host-csrf"
CSRF_COOKIE_SECURE = CSRF_COOKIE_HTTPONLY = True
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024  # above the server's own limit
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a form has one for each field of a schema

DATABASES = {"default": database_url.database()}
REDIS_URL = variables.redis_url()
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = logs.configuration(variables.log_format(), variables.log_level())
