# frozen_string_literal: true

require_relative "one_node"

RSpec.describe "a tree ensemble" do
  include_context "with models of one node"

  # One split, of the first feature at 0.5, and two leaves.
  let(:stump) do
    {
      nodes_treeids: [0, 0, 0], nodes_nodeids: [0, 1, 2], nodes_modes: %w[BRANCH_LEQ LEAF LEAF],
      nodes_featureids: [0, 0, 0], nodes_values: [0.5, 0.0, 0.0], nodes_truenodeids: [1, 0, 0],
      nodes_falsenodeids: [2, 0, 0]
    }
  end
  let(:either_side) { floats([[0], [1]]) }

  describe "that regresses" do
    # It gives 1 where the split holds, and else 0.
    def regress(x, **changes)
      votes = {target_treeids: [0, 0], target_nodeids: [1, 2], target_ids: [0, 0], target_weights: [1.0, 0.0]}
      run_node("ai.onnx.ml.TreeEnsembleRegressor", x, n_targets: 1, **stump, **votes, **changes).flatten
    end

    {
      "LEQ" => [1, 1, 0, 0], "LT" => [1, 0, 0, 0], "GTE" => [0, 1, 1, 0],
      "GT" => [0, 0, 1, 0], "EQ" => [0, 1, 0, 0], "NEQ" => [1, 0, 1, 1]
    }.each do |mode, expected|
      it "compares by #{mode}, below, at and above the threshold, and for NaN" do
        expect(regress(floats([[0], [0.5], [1], [nan]]), nodes_modes: ["BRANCH_#{mode}", "LEAF", "LEAF"])).to eq(expected)
      end

      it "can send a missing value to the true side of #{mode}" do
        changes = {nodes_modes: ["BRANCH_#{mode}", "LEAF", "LEAF"], nodes_missing_value_tracks_true: [1, 0, 0]}

        expect(regress(floats([[nan]]), **changes)).to eq([1])
      end
    end

    it "tells a subnormal number from 0" do
      expect(regress(floats([[0], [1e-45]]), nodes_values: [0.0, 0.0, 0.0])).to eq([1, 0])
    end

    it "compares doubles as doubles" do
      expect(regress(tensor([[0.5], [0.5.next_float]], :float64))).to eq([1, 0])
    end

    it "takes integers, and a vector as one row" do
      expect(regress(integers([1, 0]))).to eq([0])
    end

    it "rounds a float32 input under Ruby's numerics too" do
      votes = {target_treeids: [0], target_nodeids: [1], target_ids: [0], target_weights: [1.0]}
      ports = %w[x y].map { |name| [onnx::Messages.port(name, :float32, ["rows", 1])] }
      outputs = TensorStreamRs.import_onnx(node_file("ai.onnx.ml.TreeEnsembleRegressor", *ports, **stump, **votes))

      expect(TensorStream.session.run(outputs["y"], feed_dict: {outputs["x"] => [[0.5.next_float]]})).to eq([[1]])
    end

    {"SUM" => [17, 20], "AVERAGE" => [13.5, 20], "MIN" => [13, 20], "MAX" => [14, 20]}.each do |function, expected|
      it "takes the #{function} of the votes, or 0 for none, and adds the base values" do
        two_stumps = stump.transform_values { |list| list * 2 }.merge(nodes_treeids: [0, 0, 0, 1, 1, 1])
        votes = {target_treeids: [0, 1], target_nodeids: [1, 1], target_weights: [3.0, 4.0], base_values: [10.0, 20.0]}

        expect(regress(floats([[0]]), **two_stumps, **votes, n_targets: 2, aggregate_function: function)).to eq(expected)
      end
    end

    {
      "a cycle" => [{nodes_modes: %w[BRANCH_LEQ BRANCH_LEQ LEAF]}, /tree 0 has a cycle/],
      "a split that is its own child" => [{nodes_truenodeids: [0, 0, 0]}, /tree 0 has a cycle at node 0/],
      "a child that is missing" => [{nodes_falsenodeids: [7, 0, 0]}, /tree 0 has no node 7/],
      "a child in another tree" => [{nodes_treeids: [0, 0, 1]}, /tree 0 has no node 2/],
      "an id that is repeated" => [{nodes_nodeids: [0, 1, 1]}, /tree 0 has two nodes 1/],
      "a negative feature" => [{nodes_featureids: [-1, 0, 0]}, /reads the feature -1/],
      "a vote for a target that is missing" => [{target_ids: [0, 1]}, /target 1 of 1/],
      "a list that is too short" => [{nodes_values: [0.5]}, /lists of nodes differ in length/],
      "too few weights" => [{target_weights: [0.5]}, /lists of weights differ in length/],
      "too many base values" => [{base_values: [1.0, 2.0]}, /2 offsets for 1 scores/],
      "an unknown mode" => [{nodes_modes: %w[BRANCH_SOON LEAF LEAF]}, /nodes_modes = "BRANCH_SOON"/]
    }.each do |fault, (changes, message)|
      it "is refused while loading for #{fault}" do
        expect { regress(either_side, **changes) }.to raise_format_error(message)
      end
    end

    it "is refused while loading for a feature beyond the declared width" do
      ports = %w[x y].map { |name| [onnx::Messages.port(name, :float32, ["rows", 1])] }
      file = node_file("ai.onnx.ml.TreeEnsembleRegressor", *ports, **stump, nodes_featureids: [1, 0, 0])

      expect { TensorStreamRs::Model.load(file) }.to raise_format_error(/reads feature 1 of 1/)
    end

    it "raises for a row that is too short, if no width is declared" do
      expect { regress(either_side, nodes_featureids: [3, 0, 0]) }
        .to raise_error(TensorStream::ValueError, /read feature 3, but a row has only 1/)
    end
  end

  describe "that classifies" do
    def classify(weights, **changes)
      votes = {class_treeids: [0, 0], class_nodeids: [1, 2], class_ids: [0, 0], class_weights: weights}
      attributes = {classlabels_strings: %w[no yes], **stump, **votes, **changes}
      run_node("ai.onnx.ml.TreeEnsembleClassifier", either_side, gives: %i[string float32], **attributes)
    end

    it "takes a lone score for the second class's chance" do
      expect(classify([0.2, 0.7])).to match([%w[no yes], be_about([[0.8, 0.2], [0.3, 0.7]])])
    end

    it "gives a tie to the first class" do
      expect(classify([0.5, 0.5]).first).to eq(%w[no no])
    end

    it "takes a lone score for a margin if any weight is negative" do
      expect(classify([-0.2, 0.3])).to match([%w[no yes], be_about([[0.2, -0.2], [-0.3, 0.3]])])
    end

    it "takes a lone score for a margin before a sigmoid" do
      expect(classify([0.2, 0.7], post_transform: "LOGISTIC"))
        .to match([%w[yes yes], be_about([[0.4502, 0.5498], [0.3318, 0.6682]])])
    end

    it "picks the higher of two scores" do
      expect(classify([0.2, 0.7], class_ids: [1, 0])).to match([%w[yes no], be_about([[0, 0.2], [0.7, 0]])])
    end

    it "leaves a score of zero out of SOFTMAX_ZERO" do
      changes = {class_ids: [0, 2], classlabels_strings: %w[a b c], base_values: [0.0, 0.0, 1.0]}

      expect(classify([2.0, 1.0], **changes, post_transform: "SOFTMAX_ZERO"))
        .to match([%w[a c], be_about([[0.7311, 0, 0.2689], [0, 0, 1]])])
    end
  end

  describe "of the newer form" do
    # The root asks whether the feature is a member of a set. If not, its child asks whether it is at most 4.
    def predict(x, **changes)
      attributes = {
        n_targets: 1, tree_roots: [0], nodes_modes: tensor([6, 0], :uint8), nodes_featureids: [0, 0],
        nodes_splits: tensor([0, 4], :float64), nodes_truenodeids: [0, 1], nodes_trueleafs: [1, 1],
        nodes_falsenodeids: [1, 2], nodes_falseleafs: [0, 1], membership_values: tensor([70, 2, 9, nan], :float64),
        leaf_targetids: [0, 0, 0], leaf_weights: tensor([10, 20, 30], :float64), **changes
      }
      run_node("ai.onnx.ml.TreeEnsemble", tensor(x, :float64), gives: :float64, version: 5, **attributes).flatten
    end

    it "tests membership of a set" do
      expect(predict([[2], [9], [70], [3], [8], [nan]])).to eq([10, 10, 10, 20, 30, 30])
    end

    it "does not take a fraction for a member, as ONNX defines" do
      expect(predict([[2.5], [70.5]])).to eq([20, 30])
    end

    it "can count a missing value as a member" do
      expect(predict([[nan], [3]], nodes_missing_value_tracks_true: [1, 0])).to eq([10, 20])
    end

    it "averages over its roots" do
      expect(predict([[2]], tree_roots: [0, 1], aggregate_function: 0)).to eq([15])
    end

    {
      "a cycle" => [{nodes_trueleafs: [1, 0], nodes_truenodeids: [0, 0]}, /has a cycle/],
      "a leaf that is missing" => [{nodes_truenodeids: [3, 1]}, /has no node/],
      "a negative child" => [{nodes_falsenodeids: [-1, 2]}, /the child -1/],
      "a root that is missing" => [{tree_roots: [2]}, /no node 2 to be a root/],
      "a set that is missing" => [{nodes_modes: TensorStreamRs::Tensor.new([6, 6], dtype: :uint8)}, /too few sets/]
    }.each do |fault, (changes, message)|
      it "is refused while loading for #{fault}" do
        expect { predict([[1]], **changes) }.to raise_format_error(message)
      end
    end
  end
end
