"""Save scikit-learn's handwritten digits (UCI; Alpaydin and Kaynak) as two CSV files."""

import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
digits = load_digits(as_frame=True).frame.astype(int).rename(columns={"target": "digit"})
train, test = train_test_split(digits, stratify=digits["digit"], random_state=0)
train.to_csv(folder / "digits-train.csv", index=False)
test.to_csv(folder / "digits-test.csv", index=False)
