# frozen_string_literal: true

require_relative "one_node"

RSpec.describe "a pipeline's step" do
  include_context "with models of one node"

  def step(op, ...) = run_node("ai.onnx.ml.#{op}", ...)

  it "scales each feature" do
    expect(step("Scaler", integers([[3, 5]]), offset: [1.0, 2.0], scale: [0.5, 2.0])).to eq([[1, 6]])
  end

  it "does not spread one feature over the scales of several" do
    expect { step("Scaler", floats([[3]]), offset: [1.0, 2.0], scale: [0.5, 2.0]) }.to raise_error(/shape/)
  end

  it "imputes NaN" do
    expect(step("Imputer", floats([[nan, 0], [1, nan]]), imputed_value_floats: [7.0, 8.0], replaced_value_float: nan))
      .to eq([[7, 0], [1, 8]])
  end

  it "imputes an integer" do
    expect(step("Imputer", integers([[-1, 2]]), gives: :int64, imputed_value_int64s: [7], replaced_value_int64: -1))
      .to eq([[7, 2]])
  end

  {"MAX" => [-4 / 3.0, 1], "L1" => [-4 / 7.0, 3 / 7.0], "L2" => [-0.8, 0.6]}.each do |norm, expected|
    it "normalizes by #{norm}, and leaves a row of zeros" do
      expect(step("Normalizer", floats([[-4, 3], [0, 0]]), norm:)).to be_about([expected, [0, 0]])
    end
  end

  it "binarizes what is above a threshold" do
    expect(step("Binarizer", floats([1, 2, 3]), threshold: 2.0)).to eq([0, 0, 1])
  end

  it "extracts a vector's elements as one row" do
    expect(step("ArrayFeatureExtractor", strings(%w[a b c]), integers([[2], [0]]), gives: :string)).to eq([%w[c a]])
  end

  it "joins features, each cut or padded to its width" do
    expect(step("FeatureVectorizer", floats([[1, 2, 3]]), floats([[4]]), inputdimensions: [2, 2])).to eq([[1, 2, 4, 0]])
  end

  describe "that encodes" do
    it "gives an unknown category no column" do
      expect(step("OneHotEncoder", strings(%w[é a z]), cats_strings: %w[é a])).to eq([[1, 0], [0, 1], [0, 0]])
    end

    it "truncates a float to its category, and gives NaN none" do
      expect(step("OneHotEncoder", floats([1.7, -0.5, nan]), cats_int64s: [0, 1])).to eq([[0, 1], [1, 0], [0, 0]])
    end

    it "can insist on known categories" do
      expect(step("OneHotEncoder", integers([1]), cats_int64s: [0, 1], zeros: 0)).to eq([[0, 1]])
      expect { step("OneHotEncoder", integers([3]), cats_int64s: [0, 1], zeros: 0) }
        .to raise_error(TensorStream::InvalidArgumentError, /one of the categories that the model was trained on/)
    end

    it "maps labels, with a default" do
      expect(step("LabelEncoder", strings(%w[b q a]), gives: :int64, keys_strings: %w[b a], values_int64s: [5, 6]))
        .to eq([5, -1, 6])
    end

    it "maps floats, NaN and both zeros among them" do
      attributes = {keys_floats: [nan, 0.0, -1.5], values_strings: %w[none zero low], default_string: "other"}

      expect(step("LabelEncoder", floats([-0.0, nan, -1.5, 2]), gives: :string, version: 4, **attributes))
        .to eq(%w[zero none low other])
    end

    it "takes its lists and its default as tensors" do
      lists = {keys_tensor: strings(%w[a]), values_tensor: tensor([3], :int16), default_tensor: tensor([42], :int16)}

      expect(step("LabelEncoder", strings(%w[a b]), gives: :int16, version: 4, **lists)).to eq([3, 42])
    end

    it "maps positions to classes in its first version" do
      expect(step("LabelEncoder", integers([1, 2]), gives: :string, version: 1, classes_strings: %w[a b]))
        .to eq(%w[b _Unused])
    end

    it "maps categories in either direction" do
      categories = {cats_strings: %w[a b], cats_int64s: [7, 3]}

      expect(step("CategoryMapper", strings(%w[b c]), gives: :int64, **categories)).to eq([3, -1])
      expect(step("CategoryMapper", integers([7]), gives: :string, **categories)).to eq(%w[a])
    end

    it "is refused if its keys cannot be those of its input" do
      expect { step("OneHotEncoder", floats([1]), cats_strings: %w[a]) }.to raise_format_error(/keys are string/)
    end
  end

  describe "that reads a map" do
    def reading(op, key_type, **attributes)
      value_type = onnx::Messages.port("", :float32, nil).fetch(:type)
      input = {name: "x", type: {map_type: {key_type: onnx::TYPES.index(key_type), value_type:}}}
      output = onnx::Messages.port("y", :float32, nil)
      TensorStreamRs::Model.load(node_file("ai.onnx.ml.#{op}", [input], [output], **attributes))
    end

    let(:vectorizer) { reading("DictVectorizer", :string, string_vocabulary: %w[age spend]) }

    it "takes a Hash, and ignores its other keys" do
      expect(vectorizer.predict({x: {"spend" => 2.5, "height" => 9}})["y"]).to eq([[0, 2.5]])
    end

    it "takes an Array of Hashes, and Symbols for Strings" do
      expect(vectorizer.predict({x: [{age: 1}, {spend: 2}]})["y"]).to eq([[1, 0], [0, 2]])
    end

    it "takes no Hashes at all" do
      expect(vectorizer.predict({x: []}, as: :tensor)["y"].shape).to eq([0, 2])
    end

    it "counts texts in the columns that scikit-learn names for them" do
      categorical = reading("DictVectorizer", :string, string_vocabulary: %w[age plan=free plan=pro])
      rows = [{age: 1, plan: "pro"}, {plan: [:free, "pro", "free"]}, {plan: "team"}]

      expect(categorical.predict({x: rows})["y"]).to eq([[1, 0, 1], [0, 2, 1], [0, 0, 0]])
    end

    it "finds a key in any encoding" do
      accented = reading("DictVectorizer", :string, string_vocabulary: %w[é])
      rows = ["é".b, "é".encode("ISO-8859-1"), "é".encode("UTF-16LE")].map { |key| {key => 2} }

      expect(accented.predict({x: rows})["y"]).to eq([[2], [2], [2]])
    end

    it "describes that input" do
      expect(vectorizer.inputs).to eq([{name: "x", type: :hash, shape: nil}])
    end

    it "refuses anything else" do
      expect { vectorizer.predict({x: [[1, 2]]}) }.to raise_error(TensorStream::ValueError, /x takes a Hash/)
      expect { vectorizer.predict({x: {1 => 2}}) }.to raise_error(TensorStream::ValueError, /Strings as keys, not 1/)
    end

    it "casts it to its values in the order of their keys" do
      expect(reading("CastMap", :int64).predict({x: {7 => 1.5, 2 => 2.5}})["y"]).to eq([[2.5, 1.5]])
    end

    it "casts it to a row that its keys index" do
      model = reading("CastMap", :int64, map_form: "SPARSE", max_map: 3)

      expect(model.predict({x: {2 => 2.5, 7 => 1.5}})["y"]).to eq([[0, 0, 2.5]])
    end
  end

  it "gives a sequence as an Array" do
    input = onnx::Messages.port("x", :float32, [2])
    output = {name: "y", type: {sequence_type: {elem_type: input.fetch(:type)}}}
    model = TensorStreamRs::Model.load(node_file("SplitToSequence", [input], [output]))

    expect(model.predict({x: [1, 2]})).to eq("y" => [[1], [2]])
    expect(model.predict({x: [1, 2]}, as: :tensor)).to eq("y" => [floats([1]), floats([2])])
  end

  it "finds a category in any encoding" do
    texts = strings(["é", "é".b, "é".encode("ISO-8859-1"), "é".encode("UTF-16LE"), "e"])
    labels = run_node("ai.onnx.ml.LabelEncoder", texts, keys_strings: %w[é], values_int64s: [7], gives: :int64)

    expect(labels).to eq([7, 7, 7, 7, -1])
  end

  it "refuses a category that is not valid text" do
    expect { run_node("ai.onnx.ml.LabelEncoder", strings(["\xE9"]), keys_strings: %w[é], values_int64s: [7], gives: :int64) }
      .to raise_error(TensorStream::ValueError, /not valid UTF-8/)
  end

  # These answers are ONNX Runtime's, on x86.
  %i[float16 float32 float64].product([[:int32, 6, -2**31], [:int64, 7, -2**63]]) do |source, (gives, to, lowest)|
    describe "a #{source} that #{gives} cannot hold, such as a missing category," do
      let(:x) { tensor([nan, Float::INFINITY, -Float::INFINITY, 1e20, 0.0, -2.5], :float64).cast(source) }

      it "is the lowest integer after Cast" do
        expect(run_node("Cast", x, to:, gives:)).to eq([lowest, lowest, lowest, lowest, 0, -2])
      end

      it "is the lowest integer after CastLike" do
        expect(run_node("CastLike", x, tensor([0], gives), gives:)).to eq([lowest, lowest, lowest, lowest, 0, -2])
      end
    end
  end

  # These answers are ONNX Runtime's.
  describe "a subnormal number" do
    it "is a key of its own" do
      keys = {keys_floats: [0.0, 1e-40], values_int64s: [7, 8]}

      expect(run_node("ai.onnx.ml.LabelEncoder", floats([0, 1e-45, 1e-40]), gives: :int64, **keys)).to eq([7, -1, 8])
    end

    it "is above a threshold of 0" do
      expect(run_node("ai.onnx.ml.Binarizer", floats([0, 1e-45]))).to eq([0, 1])
    end

    it "is not imputed as 0 is" do
      expect(run_node("ai.onnx.ml.Imputer", floats([[0, 1e-45]]), imputed_value_floats: [5.0])).to eq([[5, 2.0**-149]])
    end

    it "can be normalized" do
      expect(run_node("ai.onnx.ml.Normalizer", floats([[1e-40, 3e-40]]), norm: "L1")).to be_about([[0.25, 0.75]])
    end
  end
end
