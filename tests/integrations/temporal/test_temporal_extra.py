import subprocess
import sys


def test_the_package_alone_does_not_import_the_sdk():
    check = "import sys, toolturn; assert 'temporalio' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
