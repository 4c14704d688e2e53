"""What people write without Treewise. Usage: usual_script.py FILE TARGET [--plots]"""

import sys

import pandas as pd
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, plot_tree

table = pd.read_csv(sys.argv[1])
y = table.pop(sys.argv[2])
X_train, X_test, y_train, y_test = train_test_split(pd.get_dummies(table), y, test_size=0.2, random_state=0)
tree = DecisionTreeClassifier(random_state=0).fit(X_train, y_train)
predicted = tree.predict(X_test)
print(classification_report(y_test, predicted))

if "--plots" in sys.argv:
    import matplotlib.pyplot as plt
    import seaborn

    seaborn.heatmap(confusion_matrix(y_test, predicted), annot=True)
    plt.savefig("usual-confusion.svg")
    plt.figure()
    plot_tree(tree, feature_names=X_train.columns, filled=True)
    plt.savefig("usual-tree.svg")
