import re
from pathlib import Path


def test_the_samples_of_the_python_page_run():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    scope = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), scope)
    assert scope["x"].tolist() == [[2, 2, 2], [0, 0, 0]]
    assert scope["curvature"].tolist() == (6 * scope["w"]).tolist()
