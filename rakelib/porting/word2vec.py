"""Skip-gram word vectors with noise-contrastive estimation. examples/word2vec.rb is its port."""
import collections
import glob
import random
import re
import sys

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
paths = sys.argv[1:] or sorted(glob.glob("/usr/share/common-licenses/*"))
text = [word for path in paths for word in re.findall("[a-z]+", open(path, errors="replace").read().lower())]
words = [word for word, count in collections.Counter(text).most_common(20000) if count >= 3]
numbers = {word: number for number, word in enumerate(words)}
ids = [numbers[word] for word in text if word in numbers]
pairs = [pair for gap in (1, 2) for left, right in zip(ids, ids[gap:]) for pair in ((left, right), (right, left))]
random.shuffle(pairs)
held_out, pairs = pairs[:2000], pairs[2000:]

batch = tf.placeholder(tf.int32, shape=[None, 2])
embeddings = tf.Variable(tf.random_uniform([len(words), 64], -0.1, 0.1))
weights = tf.Variable(tf.truncated_normal([len(words), 64], stddev=0.1))
biases = tf.Variable(tf.fill([len(words)], -6.0))
centres = tf.nn.embedding_lookup(embeddings, batch[:, 0])
loss = tf.reduce_mean(tf.nn.nce_loss(weights=weights, biases=biases, labels=batch[:, 1:], inputs=centres, num_sampled=32, num_classes=len(words)))
train = tf.train.AdagradOptimizer(learning_rate=0.5).minimize(loss)

logits = tf.matmul(centres, weights, transpose_b=True) + biases
surprise = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=batch[:, 1], logits=logits))
directions = embeddings / tf.norm(embeddings, axis=1, keep_dims=True)
nearest = tf.nn.top_k(tf.tensordot(directions[100:105], directions, axes=[1, 1]), k=6)[1]

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(20000):
        sess.run(train, {batch: random.choices(pairs, k=128)})
    for row in nearest.eval():
        print(words[row[0]] + ":", *(words[number] for number in row[1:]))
    print("loss", surprise.eval({batch: held_out}))
