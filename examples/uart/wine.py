"""Save scikit-learn's wine data (UCI; Forina and others) as two CSV files."""

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split


def save(folder):
    wine = load_wine(as_frame=True)
    table = wine.data.assign(cultivar=wine.target_names[wine.target])
    train, test = train_test_split(table, stratify=table["cultivar"], random_state=0)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
