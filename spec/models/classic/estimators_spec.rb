# frozen_string_literal: true

require_relative "one_node"

RSpec.describe "a classic estimator" do
  include_context "with models of one node"

  let(:rows) { floats([[0], [1]]) }

  describe "that is linear" do
    def regress(**attributes) = run_node("ai.onnx.ml.LinearRegressor", rows, **attributes)

    def classify(**attributes)
      run_node("ai.onnx.ml.LinearClassifier", rows, gives: %i[int64 float32], classlabels_ints: [5, 9], **attributes)
    end

    it "has coefficients and an intercept for each target" do
      expect(regress(targets: 2, coefficients: [2.0, 3.0], intercepts: [10.0, 20.0])).to eq([[10, 20], [12, 23]])
    end

    it "applies a probit" do
      expect(regress(coefficients: [0.5], intercepts: [0.2], post_transform: "PROBIT")).to be_about([[-0.8417], [0.5244]])
    end

    it "applies a sigmoid to a single target" do
      expect(regress(coefficients: [1.0], post_transform: "LOGISTIC")).to be_about([[0.5], [0.7311]])
    end

    it "tells two classes by the sign of one score" do
      expect(classify(coefficients: [0.9], intercepts: [-0.2], post_transform: "LOGISTIC"))
        .to match([[5, 9], be_about([[0.5498, 0.4502], [0.3318, 0.6682]])])
    end

    it "is refused if its scores do not suit its labels" do
      expect { classify(coefficients: [1.0] * 3, intercepts: [0.0] * 3) }.to raise_format_error(/3 scores for 2 labels/)
    end
  end

  describe "that is a support vector machine" do
    let(:vectors) { {support_vectors: [1.0, -1.0], coefficients: [0.5, -0.3], rho: [-0.1]} }

    def regress(**attributes) = run_node("ai.onnx.ml.SVMRegressor", rows, n_supports: 2, **vectors, **attributes).flatten

    def classify(**attributes)
      run_node("ai.onnx.ml.SVMClassifier", rows, gives: %i[int64 float32], **vectors, **attributes)
    end

    {
      "LINEAR" => [-0.1, 0.7], "POLY" => [0.1, 0.95], "RBF" => [0.0213, 0.3594], "SIGMOID" => [0.0523, 0.2139]
    }.each do |kernel_type, expected|
      it "regresses with the kernel #{kernel_type}" do
        expect(regress(kernel_type:, kernel_params: [0.5, 1.0, 2.0])).to be_about(expected)
      end
    end

    it "gives only a sign for one class" do
      expect(regress(one_class: 1, kernel_params: [0.0] * 3)).to eq([-1, 1])
    end

    it "gives a positive margin to the first of two classes" do
      expect(classify(classlabels_ints: [5, 9], vectors_per_class: [1, 1], kernel_params: [0.0] * 3))
        .to match([[9, 5], be_about([[0.1, -0.1], [-0.7, 0.7]])])
    end

    # These answers are ONNX Runtime's.
    describe "with the kernel RBF" do
      let(:vectors) { {**super(), kernel_type: "RBF", kernel_params: [0.5, 1.0, 2.0]} }
      let(:rows) { floats([[Float::INFINITY], [-Float::INFINITY], [nan]]) }

      it "gives its offset for an infinite feature, and NaN for a missing one" do
        expect(regress).to match([be_about(-0.1), be_about(-0.1), be_nan])
      end
    end

    describe "with a missing feature, which scikit-learn refuses," do
      let(:rows) { floats([[0], [nan]]) }

      {
        "votes" => {vectors_per_class: [1, 1]},
        "probabilities" => {vectors_per_class: [1, 1], prob_a: [-1.0], prob_b: [0.0]},
        "no vectors" => {}
      }.each do |kind, attributes|
        it "gives no label from #{kind}" do
          expect { classify(classlabels_ints: [5, 9], **attributes) }.to raise_error(/no label for features that are NaN/)
        end
      end

      it "gives no sign for one class" do
        expect { regress(one_class: 1) }.to raise_error(/no label for features that are NaN/)
      end
    end

    it "is refused if its coefficients do not suit its vectors" do
      expect { classify(classlabels_ints: [5, 9], vectors_per_class: [1, 1], coefficients: [1.0]) }
        .to raise_format_error(/2 vectors cannot have 1 coefficients/)
    end
  end

  it "measures the distances to its neighbours" do
    distances = run_node("com.microsoft.CDist", floats([[0, 0], [3, 4]]), floats([[3, 4]]), metric: "euclidean")

    expect(distances).to eq([[5], [0]])
  end
end
