# frozen_string_literal: true

require "json"
require "open3"
require "zlib"

RSpec.describe "The example" do
  include_context "with files"

  let(:random) { Random.new(1) }

  def launch(name, *arguments, input: "", **environment)
    root = File.expand_path("../..", __dir__)
    variables = {"HF_HUB_OFFLINE" => "1", **environment.transform_keys(&:name)}
    command = [RbConfig.ruby, "-I#{root}/lib", "#{root}/examples/#{name}.rb", *arguments]
    Open3.capture2e(variables, *command, chdir: folder, stdin_data: input)
  end

  def run_example(...)
    output, status = launch(...)
    expect(status).to be_success, output
    output
  end

  # Each number that is printed after `name`.
  def figures(output, name) = output.scan(/\b#{name} (\d+\.\d+)/).flatten.map(&:to_f)

  def exported = TensorStreamRs::Model.load(scratch("model.onnx"))

  it "char_lstm learns its sentences, and exports" do
    losses = figures(run_example("char_lstm", "model.onnx"), "loss")

    expect(losses.last).to be < losses.first / 4
    expect(exported.predict({inputs: [[0, 1, 2]]})["logits"].first.size).to eq(3)
  end

  it "char_gpt learns a text, and writes" do
    output = run_example("char_gpt", scratch("text.txt", "the owl sleeps at night. " * 20), STEPS: "15")

    expect(figures(output, "loss").last).to be < figures(output, "loss").first
    expect(output.lines.last).to start_with("the owl sleeps at ni")
  end

  it "word2vec beats guessing" do
    words = ("aa".."zz").first(250)
    output = run_example("word2vec", scratch("text.txt", (words * 12).join(" ")), STEPS: "1000")

    expect(figures(output, "loss").last).to be < Math.log(words.size) - 1
  end

  describe "customers" do
    def table(odd_bill)
      lines = Array.new(300) do |row|
        bill = random.rand(20.0..90.0).round(2)
        plan = %w[basic plus].sample(random:)
        written_bill = (row == 7) ? odd_bill : bill
        left = (bill > 50) ? "yes" : "no"
        [plan, written_bill, left].join(",")
      end
      scratch("table.csv", ["plan,bill,left", *lines].join("\n"))
    end

    it "learns from the table that it makes up" do
      expect(figures(run_example("customers"), "auc").last).to be > 0.8
    end

    it "takes n/a for a missing number, and says so" do
      output = run_example("customers", table("n/a"))

      expect(output).to include("bill: 1 missing", "numbers: bill\n")
      expect(figures(output, "auc").last).to be > 0.9
    end

    it "names any other word in a column of numbers" do
      output, status = launch("customers", table("12.5O"))

      expect(status).not_to be_success
      expect(output).to include('bill holds numbers, but also "12.5O"')
    end
  end

  describe "on made-up pictures," do
    def write_idx(name, shape, bytes)
      header = [0, 8, shape.size, *shape].pack("nCCN*")
      scratch("#{name}-ubyte.gz", Zlib.gzip(header + bytes.pack("C*")))
    end

    # Each class is a bright band at its own height.
    def picture(label) = Array.new(784) { |pixel| (pixel / 56 == label) ? 255 : random.rand(30) }

    before do
      {"train" => 1000, "t10k" => 50}.each do |part, count|
        labels = Array.new(count) { |row| row % 10 }
        write_idx("#{part}-labels-idx1", [count], labels)
        write_idx("#{part}-images-idx3", [count, 28, 28], labels.flat_map { |label| picture(label) })
      end
    end

    it "fashion_mnist learns, and times both evaluators" do
      output = run_example("fashion_mnist", FASHION_MNIST_DIR: folder)

      expect(figures(output, "accuracy").last).to be > 90
      expect(output).to include("time per step")
    end

    it "fashion_cnn learns, and exports" do
      run_example("fashion_cnn", "model.onnx", FASHION_MNIST_DIR: folder)
      scores = exported.predict({input: [picture(3).each_slice(28).to_a]})["output"].first

      expect(scores.index(scores.max)).to eq(3)
    end

    it "server/train writes a model that has learnt" do
      run_example("server/train", FASHION_MNIST_DIR: folder, MODEL_FILE: "model.onnx")

      expect(exported.predict({images: [picture(3)]})["probabilities"].first[3]).to be > 0.5
    end
  end

  describe "chat, with a tiny model in place of SmolLM2," do
    let(:words) { %w[? <|im_end|> assistant good morning] }

    # After each word comes the next, and the last ends the answer.
    def write_decoder(path)
      ids = TensorStream.placeholder(:int64, shape: [nil, nil])
      table = [1, 1, 3, 4, 1].map { |following| words.each_index.map { |id| (id == following) ? 99.0 : 0.0 } }
      logits = TensorStream.gather(TensorStream.constant(table), ids)
      TensorStreamRs.export_onnx(path, inputs: {input_ids: ids}, outputs: {logits:})
    end

    it "answers each line" do
      write_decoder(scratch("model.onnx"))
      model = {type: "WordLevel", vocab: words.each_with_index.to_h, unk_token: "?"}
      matching = {single_word: false, lstrip: false, rstrip: false, normalized: false}
      ending = {id: 1, content: words[1], special: true, **matching}
      tokenizer = {version: "1.0", added_tokens: [ending], pre_tokenizer: {type: "Whitespace"}, model:}
      scratch("tokenizer.json", JSON.generate(tokenizer))

      expect(run_example("chat", folder, input: "Hello\nAgain\n")).to eq("> good morning\n> good morning\n> ")
    end
  end

  describe "fine_tune_text, with a tiny model in place of MiniLM," do
    let(:words) { %w[[PAD] soup bread train ferry late] }

    def write_encoder(path)
      tf = TensorStream
      names = %w[input_ids attention_mask token_type_ids]
      inputs = names.to_h { |name| [name, tf.placeholder(:int64, shape: [nil, nil])] }
      table = tf.constant(Array.new(words.size) { Array.new(64) { random.rand(-3.0..3.0) } })
      states = tf.gather(table, inputs["input_ids"] * inputs["attention_mask"] + inputs["token_type_ids"])
      TensorStreamRs.export_onnx(path, inputs:, outputs: {last_hidden_state: states})
    end

    before do
      cached = scratch("tensor_stream_rs/models/Xenova/all-MiniLM-L6-v2")
      FileUtils.mkdir_p("#{cached}/onnx")
      write_encoder("#{cached}/onnx/model.onnx")
      model = {type: "WordLevel", vocab: words.each_with_index.to_h, unk_token: "[PAD]"}
      tokenizer = {version: "1.0", pre_tokenizer: {type: "Whitespace"}, model:}
      File.write("#{cached}/tokenizer.json", JSON.generate(tokenizer))
    end

    it "learns, and exports its classes and any length" do
      texts = scratch("texts.tsv", "food\tsoup late\nfood\tbread\ntravel\ttrain late late\ntravel\tferry\n" * 20)
      losses = figures(run_example("fine_tune_text", texts, "model.onnx", HF_HOME: folder), "val_loss")

      expect(losses.last).to be < losses.first
      expect(exported.metadata).to eq("classes" => '["food","travel"]')
      expect(exported.predict({input_ids: [[1] * 9], attention_mask: [[1] * 9]})["output"].first.size).to eq(2)
    end
  end
end
