# frozen_string_literal: true

# Fine-tunes a pretrained ResNet-18 on a folder with a subfolder of PNG or JPEG pictures for each class. It downloads 47 MB once.
require_relative "pretrained/hub"
require_relative "pretrained/resnet"

tf, layers = TensorStream, TensorStreamRs::Layers
folder = ARGV.fetch(0) { abort "Usage: ruby #{$PROGRAM_NAME} FOLDER [MODEL.onnx]" }
files = Dir.glob("*/*", base: folder).grep(/\.(png|jpe?g)\z/i).shuffle(random: Random.new(1))
classes = files.map { |file| File.dirname(file) }.uniq.sort
abort "#{folder} needs two or more subfolders, with ten pictures in all" if classes.size < 2 || files.size < 10

bytes = tf.placeholder(:string, [])
picture = tf.image.resize(tf.image.decode_image(bytes, 3), [144, 144], "area")
batches = lambda do |list|
  list.each_slice(32).lazy.map do |names|
    pictures = names.map { |name| picture.eval(feed_dict: {bytes => File.binread(File.join(folder, name))}, as: :tensor).cast(:uint8).to_binary }
    [TensorStreamRs::Tensor.from_binary(pictures.join, shape: [names.size, 144, 144, 3], dtype: :uint8), names.map { |name| classes.index(File.dirname(name)) }]
  end
end

# The ResNet is never told that it is training, so its batch norms keep the statistics of ImageNet.
class Classifier < layers::Layer
  def initialize(resnet, head) = (@resnet, @head = resnet, head)

  def call(images, training:)
    tf = TensorStream
    crops = training ? tf.map_fn(->(image) { tf.random_crop(image, [128, 128, 3]) }, tf.image.random_flip_left_right(images)) : images[0.., 8...136, 8...136]
    @head.call(@resnet.call((tf.to_float(tf.reshape(crops, [-1, 128, 128, 3])) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], training: false))
  end
end

resnet = Pretrained::ResNet18.new.load_weights(Pretrained::Hub.new("timm/resnet18.a1_in1k").weights, layout: :pytorch, except: ["fc"])
net = Classifier.new(resnet, layers::Dense.new(classes.size))
held_out = files.shift(files.size / 5)
# First the new head alone, and then everything.
trainers = {false => 0.01, true => 0.0001}.map do |thawed, rate|
  resnet.trainable = thawed
  trainer = TensorStreamRs::Trainer.new(net, loss: :sparse_cross_entropy, metrics: [:accuracy], optimizer: tf.train.AdamWOptimizer(rate), seed: 1)
  trainer.tap { trainer.fit(->(random) { batches.call(files.shuffle(random:)) }, epochs: 3, validation: batches.call(held_out)) }
end
trainers.last.export(ARGV[1], metadata: {classes: classes.join(",")}) if ARGV[1]
