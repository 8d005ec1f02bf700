import subprocess
import sys


def test_the_package_alone_does_not_import_the_sdk():
    check = "import sys, toolturn; assert 'temporalio' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_without_the_sdk_the_error_names_the_extra():
    check = "import sys; sys.modules['temporalio'] = None; import toolturn.temporal"
    failed = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert "install `toolturn[temporal]`" in failed.stderr
