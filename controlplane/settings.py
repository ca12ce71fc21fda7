"""Django settings. What a user may choose comes from the environment, which `serve` fills from its flags."""

from pathlib import Path

from django.utils.functional import lazy

from controlplane.server import configuration, credentials, database_url
from controlplane.server.configuration import Variable
from controlplane.version import KUBERNETES_RELEASE

DATA_DIR = configuration.data_dir()
KEYS_DIR = configuration.keys_dir()
AUDIT_LOG = configuration.audit_log()
FEATURE_GATES = configuration.feature_gates()
WATCH_RETENTION_SECONDS = configuration.seconds(Variable.WATCH_RETENTION_SECONDS, default=300)
HISTORY_SECONDS = configuration.seconds(Variable.HISTORY_SECONDS, default=7 * 24 * 3600)
HISTORY_BYTES = configuration.size(Variable.HISTORY_BYTES, default=1 << 30)
SIMULATED_NODES = configuration.simulated_nodes()
EVENT_TTL_SECONDS = configuration.seconds(Variable.EVENT_TTL_SECONDS, default=3600)
SHUTDOWN_GRACE_SECONDS = configuration.seconds(Variable.SHUTDOWN_GRACE_SECONDS, default=25)

ADMISSION_PLUGINS = [
    "admission.plugins.namespace_lifecycle.NamespaceLifecycle",
    "admission.plugins.limit_ranger.LimitRanger",
    *(["admission.plugins.priority.Priority"] if SIMULATED_NODES else []),
    "admission.plugins.default_storage_class.DefaultStorageClass",
    "admission.plugins.storage_protection.StorageObjectInUseProtection",
    "admission.plugins.mutating_webhook.MutatingAdmissionWebhook",
    "admission.plugins.deletion_protection.DeletionProtection",
    "admission.plugins.validating_admission_policy.ValidatingAdmissionPolicy",
    "admission.plugins.validating_webhook.ValidatingAdmissionWebhook",
    "admission.plugins.resource_quota.ResourceQuota",
]
DISABLED_ADMISSION_PLUGINS = configuration.names(Variable.DISABLE_ADMISSION_PLUGINS)
ADMISSION_CONFIGURATION = configuration.admission_configuration()
EXTENSIONS = configuration.names(Variable.EXTENSIONS)
WEBHOOK_SERVICES = configuration.webhook_services()

DEBUG = False
SECRET_KEY = lazy(credentials.secret_key, str)()  # Lazy, so that reading the settings writes nothing.
ALLOWED_HOSTS = ["*"]  # The certificate decides under which names the server is trusted.

INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "resources", "controlplane", "rest_framework"]
MIDDLEWARE = ["controlplane.api.middleware.RequestContextMiddleware", "admission.middleware.AdmissionMiddleware"]
ROOT_URLCONF = "controlplane.urls"
REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None, "DEFAULT_SCHEMA_CLASS": "controlplane.docs.schema.ViewSchema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "controlplane",
    "VERSION": KUBERNETES_RELEASE,
    "DEFAULT_GENERATOR_CLASS": "controlplane.docs.schema.Generator",
    "PREPROCESSING_HOOKS": ["controlplane.docs.schema.without_resource_routes"],
    "POSTPROCESSING_HOOKS": ["controlplane.docs.schema.join_resources"],
}

_PACKAGE = Path(__file__).resolve().parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_PACKAGE / "templates", _PACKAGE.parent / "templates"],  # In a wheel, and in a checkout.
        "OPTIONS": {"builtins": ["controlplane.ui.filters"]},
    }
]
CSRF_FAILURE_VIEW = "controlplane.ui.visit.csrf_failure"
CSRF_COOKIE_NAME = "__Host-csrf"
CSRF_COOKIE_SECURE = CSRF_COOKIE_HTTPONLY = True
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024  # above the server's own limit
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a form has one for each field of a schema

DATABASES = {"default": database_url.database()}
REDIS_URL = configuration.redis_url()
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"class": "controlplane.server.logs.JsonFormatter"},
        "text": {
            "class": "controlplane.server.logs.Formatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "filters": {"unexpected": {"()": "controlplane.server.logs.UnexpectedOnly"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": configuration.log_format()}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["unexpected"]},  # A 4xx is an ordinary answer here.
    },
}
