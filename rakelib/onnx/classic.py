"""Converts classic models and pipelines, and writes each into a folder with ONNX Runtime's answers.

pip install onnxruntime scikit-learn skl2onnx onnxmltools lightgbm xgboost-cpu pandas
Usage: classic.py FOLDER [PATTERN]
"""
import json
import re
import sys
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import pandas as pd
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common import data_types
from sklearn import (
    calibration, cluster, compose, datasets, decomposition, discriminant_analysis, ensemble, feature_extraction,
    feature_selection, impute, linear_model, mixture, multiclass, multioutput, naive_bayes, neighbors, neural_network,
    preprocessing, svm, tree,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union

warnings.simplefilter("ignore")
onnxruntime.set_default_logger_severity(3)
np.random.seed(0)

FEATURES = 12
TRAINED_ROWS = 400
OPSETS = {"": 21, "ai.onnx.ml": 3}

X, KINDS = datasets.make_classification(600, FEATURES, n_informative=8, n_classes=4, random_state=0)
X = X.astype(np.float32)
FLAGS = KINDS % 2
NAMES = np.array(["ant", "bee", "cat", "émeu"])[KINDS]
AMOUNTS = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + KINDS
PAIRS = np.stack([AMOUNTS, X[:, 3] - AMOUNTS], 1)
COUNTS = np.abs(X * 2).round()
GAPS = np.where(np.random.rand(*X.shape) < 0.15, np.float32("nan"), X)
# The first column is a category, some of whose values tell the class.
CODED = np.column_stack([KINDS * 9 + np.random.randint(0, 14, len(X)), GAPS[:, 1:]]).astype(np.float32)

TABLE = pd.DataFrame({
    "age": GAPS[:, 0],
    "spend": X[:, 1],
    "visits": COUNTS[:, 2].astype(np.int64),
    "plan": np.random.choice(["free", "pro", "team"], len(X)),
})
TABLE.loc[TRAINED_ROWS::7, "plan"] = "unheard of"

WORDS = "Win free money now the a meeting at noon claim Prize lunch with team Café ÉTÉ it's e-mail 42 x_1".split()
TEXTS = np.array([" ".join(np.random.choice(WORDS[kind * 3:], np.random.randint(0, 12))) + "!" for kind in KINDS])
RECORDS = [{f"f{column}": float(value) for column, value in enumerate(row) if value > 0} for row in X]

MODELS = {}


def learned(name, estimator, x=X, y=None, **options):
    """A scikit-learn model, which is asked about rows that it has not seen."""
    def convert():
        estimator.fit(x[:TRAINED_ROWS], None if y is None else y[:TRAINED_ROWS])
        rows = x[TRAINED_ROWS:]
        if x is RECORDS:
            record = data_types.DictionaryType(data_types.StringTensorType([1]), data_types.FloatTensorType([1]))
            return skl2onnx.to_onnx(estimator, initial_types=[("X", record)]), {"X": rows[0]}
        if x is TEXTS:
            column = [("X", data_types.StringTensorType([None, 1]))]
            # ONNX Runtime's default is en_US, which a machine may lack.
            locale = {vectorizer: {"locale": "C.UTF-8"} for vectorizer in (CountVectorizer, TfidfVectorizer)}
            return skl2onnx.to_onnx(estimator, initial_types=column, options=locale), {"X": rows[:, None]}
        feeds = {name: rows[[name]].to_numpy() for name in rows} if x is TABLE else {"X": rows}
        return skl2onnx.to_onnx(estimator, x[:1], options=options or None, target_opset=OPSETS), feeds

    MODELS[name] = convert


def boosted(name, estimator, x, y, fit=None, **options):
    def convert():
        estimator.set_params(n_jobs=1).fit(x[:TRAINED_ROWS], y[:TRAINED_ROWS], **fit or {})
        converter = onnxmltools.convert_lightgbm if name.startswith("lightgbm") else onnxmltools.convert_xgboost
        model = converter(estimator, initial_types=[("X", FloatTensorType([None, FEATURES]))], **options)
        return model, {"X": x[TRAINED_ROWS:]}

    MODELS[name] = convert


def columns(encoder):
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    counts = preprocessing.OneHotEncoder(handle_unknown="ignore")
    return compose.make_column_transformer((numbers, ["age", "spend"]), (encoder, ["plan"]), (counts, ["visits"]))


def logistic():
    return linear_model.LogisticRegression()


def small_forest():
    return ensemble.RandomForestClassifier(10)


# Linear models
learned("linear_regression", linear_model.LinearRegression(), y=AMOUNTS)
learned("linear_regression_float64", linear_model.LinearRegression(), X.astype(np.float64), AMOUNTS)
learned("ridge_two_targets", linear_model.Ridge(), y=PAIRS)
learned("ridge_classifier", linear_model.RidgeClassifier(), y=FLAGS)
learned("poisson", linear_model.PoissonRegressor(), y=np.abs(AMOUNTS))
learned("logistic_binary", logistic(), y=FLAGS)
learned("logistic_strings", logistic(), y=NAMES)
learned("logistic_integer_rows", logistic(), COUNTS.astype(np.int64), KINDS)
learned("logistic_class_labels", logistic(), y=NAMES, zipmap=False, output_class_labels=True)
learned("logistic_columns", logistic(), y=KINDS, zipmap="columns")
learned("sgd", linear_model.SGDClassifier(loss="modified_huber"), y=NAMES)
learned("discriminant", discriminant_analysis.LinearDiscriminantAnalysis(), y=KINDS)

# Support vector machines
learned("linear_svc", svm.LinearSVC(), y=KINDS)
learned("svc_binary", svm.SVC(), y=FLAGS)
learned("svc_polynomial", svm.SVC(kernel="poly", coef0=0.5), y=NAMES)
learned("svc_probabilities", svm.SVC(probability=True), y=KINDS)
learned("svc_binary_probabilities", svm.NuSVC(kernel="linear", probability=True), y=FLAGS)
learned("svr", svm.SVR(kernel="sigmoid"), y=AMOUNTS)
learned("one_class_svm", svm.OneClassSVM())

# Trees
learned("tree", tree.DecisionTreeClassifier(), y=NAMES)
learned("tree_paths", tree.DecisionTreeRegressor(max_depth=4), y=AMOUNTS, decision_path=True, decision_leaf=True)
learned("forest_binary", ensemble.RandomForestClassifier(30), y=FLAGS)
learned("forest_missing_values", ensemble.RandomForestClassifier(30, min_samples_leaf=3), GAPS, KINDS)
learned("forest_two_targets", ensemble.ExtraTreesRegressor(20), y=PAIRS)
learned("forest_two_labels", small_forest(), y=np.stack([KINDS, FLAGS], 1), zipmap=False)
learned("boosting_regressor", ensemble.GradientBoostingRegressor(), y=AMOUNTS)
learned("boosting_binary", ensemble.GradientBoostingClassifier(), y=FLAGS)
learned("boosting_classes", ensemble.GradientBoostingClassifier(n_estimators=20), y=NAMES)
learned("histogram_boosting", ensemble.HistGradientBoostingClassifier(max_iter=20), GAPS, FLAGS)
learned("adaboost", ensemble.AdaBoostClassifier(n_estimators=8), y=KINDS)
learned("adaboost_regressor", ensemble.AdaBoostRegressor(n_estimators=8), y=AMOUNTS)
learned("isolation_forest", ensemble.IsolationForest(n_estimators=5))
boosted("lightgbm_binary", lightgbm.LGBMClassifier(verbose=-1), GAPS, FLAGS)
boosted("lightgbm_strings", lightgbm.LGBMClassifier(n_estimators=30, verbose=-1), X, NAMES)
boosted("lightgbm_regressor", lightgbm.LGBMRegressor(verbose=-1), GAPS, AMOUNTS, split=30)
boosted("lightgbm_poisson", lightgbm.LGBMRegressor(objective="poisson", verbose=-1), X, np.abs(AMOUNTS))
boosted("lightgbm_categories", lightgbm.LGBMClassifier(min_data_per_group=3, cat_smooth=1, verbose=-1), CODED, FLAGS,
        fit={"categorical_feature": [0]}, zipmap=False)
boosted("xgboost_binary", xgboost.XGBClassifier(), GAPS, FLAGS)
boosted("xgboost_classes", xgboost.XGBClassifier(n_estimators=30), X, KINDS)
boosted("xgboost_regressor", xgboost.XGBRegressor(), GAPS, AMOUNTS)

# Other estimators, and those that are made of several
learned("gaussian_bayes", naive_bayes.GaussianNB(), y=NAMES)
learned("bernoulli_bayes", naive_bayes.BernoulliNB(), y=KINDS)
learned("neighbors", neighbors.KNeighborsClassifier(), y=KINDS)
learned("neighbors_regressor", neighbors.KNeighborsRegressor(weights="distance"), y=AMOUNTS, optim="cdist")
learned("neighbors_scaled", make_pipeline(preprocessing.StandardScaler(), neighbors.KNeighborsRegressor()), y=AMOUNTS)
learned("perceptron", neural_network.MLPClassifier(16, max_iter=30), y=NAMES)
learned("k_means", cluster.KMeans(3))
learned("mixture", mixture.GaussianMixture(3, reg_covar=0.1))
learned("calibrated", calibration.CalibratedClassifierCV(svm.LinearSVC(), method="isotonic", cv=2), y=FLAGS)
learned("one_against_rest", multiclass.OneVsRestClassifier(logistic()), y=KINDS)
learned("multi_output", multioutput.MultiOutputRegressor(svm.SVR()), y=PAIRS)
learned("multi_output_classes", multioutput.MultiOutputClassifier(logistic()), y=np.stack([KINDS, FLAGS], 1), zipmap=False)
learned("voting", ensemble.VotingClassifier([("a", logistic()), ("b", small_forest())], voting="soft", flatten_transform=False), y=NAMES)
learned("stacking", ensemble.StackingClassifier([("a", logistic()), ("b", small_forest())], cv=2), y=KINDS)

# Pipelines
learned("table_one_hot", make_pipeline(columns(preprocessing.OneHotEncoder(handle_unknown="ignore")), logistic()), TABLE, NAMES)
learned("table_ordinal", make_pipeline(columns(preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)), small_forest()), TABLE, FLAGS)
learned("table_target", make_pipeline(columns(preprocessing.TargetEncoder()), logistic()), TABLE, FLAGS)
learned("scalers", make_union(preprocessing.RobustScaler(), preprocessing.MinMaxScaler(), preprocessing.MaxAbsScaler(), preprocessing.Binarizer()))
learned("normalizers", make_union(*[preprocessing.Normalizer(norm) for norm in ("l1", "l2", "max")]))
learned("features", make_pipeline(preprocessing.PolynomialFeatures(), feature_selection.SelectKBest(k=20), decomposition.PCA(5)), y=KINDS)
learned("bins", preprocessing.KBinsDiscretizer(encode="onehot-dense"))
learned("power", preprocessing.PowerTransformer())
learned("records", make_pipeline(feature_extraction.DictVectorizer(), logistic()), RECORDS, NAMES)
learned("tfidf", make_pipeline(TfidfVectorizer(), logistic()), TEXTS, NAMES)
learned("tfidf_bigrams", make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), small_forest()), TEXTS, FLAGS)
learned("tfidf_characters", TfidfVectorizer(analyzer="char", ngram_range=(2, 3)), TEXTS)
learned("counts", make_pipeline(CountVectorizer(binary=True, token_pattern=r"\b[a-z]{2,}\b"), naive_bayes.MultinomialNB()), TEXTS, NAMES)


def plain(value):
    """For JSON, whose keys are all strings: a map is written as its pairs."""
    if isinstance(value, dict):
        return {"pairs": list(value.items())}
    return [plain(item) for item in value] if isinstance(value, list) else value.tolist()


folder = Path(sys.argv[1])
pattern = sys.argv[2] if len(sys.argv) > 2 else ""
for name, convert in MODELS.items():
    if not re.search(pattern, name):
        continue
    model, feeds = convert()
    session = onnxruntime.InferenceSession(model.SerializeToString())
    answers = zip([output.name for output in session.get_outputs()], session.run(None, feeds))
    recording = {
        "inputs": {name: plain(value) for name, value in feeds.items()},
        "outputs": {name: plain(value) for name, value in answers},
    }
    (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    (folder / f"{name}.json").write_text(json.dumps(recording))
